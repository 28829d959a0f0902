"""From lists to cases, and opening their videos."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from shotwright.curate.case_lists import find_list, read_cases
from shotwright.curate.shots import shots_in
from shotwright.edits.verify.claims import task_of
from shotwright.edits.verify.videos import blaming, undamaged
from shotwright.errors import BadVideo, Refused
from shotwright.files import absolute
from shotwright.keeper import UNKEPT, Once
from shotwright.metrics.overlap import find_overlap
from shotwright.perception.shots import scan_and_hold
from shotwright.records import Benchmark, Case, Drop, Entry, Roster, Videos, source_id


def list_entries(inputs: Iterable[Path | str], benchmark: Benchmark, editor: str = "", limit: int = 0) -> list[Entry]:
    """The first so many cases, with all their methods. An editor gets an entry of its own, with no video yet."""
    entries: dict[tuple[str, str], Entry] = {}
    for path in dict.fromkeys(find_list(absolute(Path(given).expanduser())) for given in inputs):
        listed = list(read_cases(path, benchmark, task_of))
        has_videos = any(entry.video for entry in listed)
        if not (has_videos or (listed and editor)):
            raise Refused(f'No row of "{path}" has {"an edited_video" if benchmark == "goku" else "a video"}.')
        for entry in listed:
            if has_videos and (entry.method == editor or entries.setdefault((entry.id, entry.method), entry) != entry):
                raise Refused(f'"{entry.id}" is listed twice for the method "{entry.method}", the last time in {path}.')
            if editor:
                entries.setdefault((entry.id, editor), replace(entry, method=editor, video=None, other={}))
    ids = set(list(dict.fromkeys(case for case, _ in entries))[: limit or None])
    return [entry for entry in entries.values() if entry.id in ids]


def cases_of(roster: Roster, editor: str = "") -> list[Case | Drop]:
    def case_of(entry: Entry) -> Case | Drop:
        name = source_id(f"{entry.id} {entry.method}".replace(".", " ").replace("/", " "), entry.id, entry.method)
        case = Case(id=name, source=entry.id, entry=entry, roster=roster)
        if not entry.video and entry.method != editor:
            return Drop(case, "the list gives it no video", "failed")
        for path in entry.files.values():
            if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long
                return Drop(case, f'"{path}" is missing', "failed")
        return case

    return list(map(case_of, roster.entries))


def open_case(case: Case, once: Once = UNKEPT.once) -> Case:
    """Decode its videos, find their shots, and match an edit to its source. Raises `BadVideo`."""
    entry = case.entry
    assert entry.video
    # The source first, so that it is the one still held when the next method comes.
    source = _open(entry.source_video, once).whole if entry.source_video else None
    videos = _open(entry.video, once)
    if source:
        overlap = once(find_overlap, source, videos.whole)
        mask = overlap.of_source(_open(entry.mask_video, once).whole) if entry.mask_video else None
        edited = overlap.of_edit(videos.whole)
        videos = replace(videos, whole_source=source, source=overlap.of_source(source), edited=edited, mask=mask)
    return replace(case, opened=videos)


def _open(path: Path, once: Once) -> Videos:
    with blaming(path):
        scan = once(scan_and_hold, path)
        whole = replace(undamaged(path, scan.index), is_held=True)
    shots = shots_in(scan, 0, whole.frame_count)
    return Videos(whole, tuple(whole.cut(shot.start_frame, shot.end_frame) for shot in shots))


def load_cases(path: Path | str, benchmark: Benchmark) -> Iterator[Case]:
    """For scripts: a list's cases, each opened as it is reached."""
    for item in cases_of(Roster(tuple(list_entries([path], benchmark)))):
        if isinstance(item, Drop):
            raise BadVideo(f"{item.item.source}: {item.reason}")
        yield open_case(item)
