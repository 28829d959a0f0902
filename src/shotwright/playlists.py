"""HLS playlists, the one kind of source that consists of several files."""

import re
from pathlib import Path

from shotwright.errors import BadVideo

PLAYLIST_SUFFIXES = (".m3u8", ".m3u")
_REFERENCE = re.compile(r'^(?:#EXT-X-(?:MAP|KEY|MEDIA):.*?URI="([^"]+)"|([^#\s].*?)\s*$)', re.MULTILINE)


def is_playlist(path: Path) -> bool:
    return path.suffix.lower() in PLAYLIST_SUFFIXES


def list_source_files(path: Path) -> list[Path]:
    """Return `path` and, for a playlist, the existing variant playlists, segments and keys that it refers to."""
    if not is_playlist(path):
        return [path]
    files, seen = [path], {path.resolve()}
    for playlist in filter(is_playlist, files):  # the list grows as variants are found
        for match in _REFERENCE.finditer(_read_playlist(playlist)):
            file = playlist.parent / (match[1] or match[2]).removeprefix("file:")
            if file.is_file() and (target := file.resolve()) not in seen:
                seen.add(target)
                files.append(file)
    return files


def check_playlist_finished(path: Path) -> None:
    """Raise `BadVideo` for a playlist that FFmpeg would poll for new segments."""
    for playlist in filter(is_playlist, list_source_files(path)):
        text = _read_playlist(playlist)
        if "#EXTINF" in text and not re.search("^#EXT-X-ENDLIST", text, re.MULTILINE):
            raise BadVideo(
                f'the playlist "{playlist.name}" is live or unfinished: it has no #EXT-X-ENDLIST line. '
                "If the recording has ended, append that line"
            )


def _read_playlist(path: Path) -> str:
    return path.read_text("utf-8-sig", "surrogateescape")
