"""Bringing a layout's files up to date. What Shotwright wrote is replaced; what the user changed goes to the store."""

import hashlib
import io
import json
import shutil
import tarfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL.Image import fromarray

from shotwright.export.retired import RetiredFiles
from shotwright.files import absolute, is_within, replacing, write_text
from shotwright.local_paths import RUNS_FOLDER
from shotwright.media.stills import read_image

RECORD_FILE = f"{RUNS_FOLDER}/layout.json"


@dataclass(frozen=True)
class Archive:
    members: tuple[tuple[str, Path | str], ...]


@dataclass(frozen=True)
class Jpeg:
    picture: Path


Content = str | Path | Archive | Jpeg


def write_layout(folder: Path, files: dict[str, Content], retired: RetiredFiles) -> None:
    """`files` may be empty, which takes an earlier layout away. A trainer's own caches are left alone."""
    record = folder / RECORD_FILE
    if not (files or record.is_file()):
        return
    # For each file, what it was made from and how it was left.
    known: dict[str, list[str]] = json.loads(record.read_bytes()) if record.is_file() else {}
    known = {name: ["", ""] for name in files} | {
        n: v for n, v in known.items() if is_within(absolute(folder / n), folder)
    }
    write_text(record, json.dumps(known))  # so that after a kill none is forgotten, and left in the wrong split
    try:
        for name in sorted(known, key=files.__contains__):
            path, (made_from, left_as) = folder / name, known[name]
            wanted = _signature(files[name]) if name in files else None
            if path.is_file() and _stamp(path) != left_as:
                retired.retire(name)
            if not wanted:
                _remove(path, folder)
                del known[name]
            elif wanted != made_from or not path.is_file():
                _write(path, files[name])
                known[name] = [wanted, _stamp(path)]
    finally:
        write_text(record, json.dumps(known))


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _signature(content: Content) -> str:
    match content:
        case Archive(members):
            facts = [(name, _signature(member)) for name, member in members]
        case (Path() as path) | Jpeg(path):
            facts = [(str(path), _stamp(path))]
        case _:
            facts = [("", content)]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def _remove(path: Path, folder: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):  # up to the first that holds something else
        for parent in path.relative_to(folder).parents[:-1]:
            (folder / parent).rmdir()


def _write(path: Path, content: Content) -> None:
    if isinstance(content, str):
        write_text(path, content)
        return
    with replacing(path) as partial:
        if isinstance(content, Path):
            shutil.copyfile(content, partial)
        elif isinstance(content, Jpeg):
            fromarray(read_image(content.picture)).save(partial, "JPEG", quality=95)
        else:
            with tarfile.open(partial, "w") as archive:
                for name, member in content.members:
                    data = member.read_bytes() if isinstance(member, Path) else member.encode()
                    entry = tarfile.TarInfo(name)  # with no owner and no time
                    entry.size = len(data)
                    archive.addfile(entry, io.BytesIO(data))
