"""From what a user names (lists of pairs, GOKU-2M folders) to edits."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from shotwright.curate.lists import LIST_SUFFIXES
from shotwright.curate.pair_lists import (
    Guess,
    PairEntry,
    Unreadable,
    read_pair_list,
    read_task_folder,
    task_folders,
)
from shotwright.errors import Refused
from shotwright.files import absolute
from shotwright.records import Drop, Edit, Source, source_id

# A folder that holds one of these stands for it. The second is what Export writes.
LIST_NAMES = ("cases.jsonl", "manifest.jsonl")
# No dot, which would end a WebDataset key, and none of the names that Windows keeps for devices.
PLAIN_ID = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][\w-]{0,119}", re.ASCII | re.IGNORECASE)


def find_pairs(
    inputs: Iterable[Path | str],
    limit: int | None = None,
    admit: Callable[[Iterable[Path]], None] = lambda files: None,
    guess_task: Guess = lambda instruction, has_reference: None,
) -> list[Edit | Drop]:
    """The first so many pairs, as listed. `admit` is shown the files of each, and may refuse them."""
    given = dict.fromkeys(absolute(Path(path).expanduser()) for path in inputs)
    found = chain.from_iterable(_entries(path) for path in given)
    items: list[Edit | Drop] = []
    taken: Counter[str] = Counter()
    for root, entry in islice(found, limit):
        admit(entry.files.values() if isinstance(entry, PairEntry) else [entry.path])
        items.append(_item(entry, root, taken, guess_task))
    return items


def _entries(given: Path) -> Iterator[tuple[Path, PairEntry | Unreadable]]:
    """Each entry, after the folder that its name starts from."""
    given = next((given / name for name in LIST_NAMES if (given / name).is_file()), given)
    entries: Iterator[PairEntry | Unreadable]
    if given.is_dir():
        root, entries = given, chain.from_iterable(map(read_task_folder, task_folders(given)))
    elif not given.exists():
        raise Refused(f'The input "{given}" does not exist.')
    elif given.suffix.lower() in LIST_SUFFIXES:
        root, entries = given.parent, iter(read_pair_list(given))
    else:
        raise Refused(f'"{given}" is no list of pairs. Give a .jsonl, .csv or .tsv file in UTF-8, or a folder.')
    if not (first := next(entries, None)):
        raise Refused(f'No pairs were found in "{given}". Give a list, or an unpacked folder in GOKU-2M\'s layout.')
    return ((root, entry) for entry in chain([first], entries))


def _item(entry: PairEntry | Unreadable, root: Path, taken: Counter[str], guess_task: Guess) -> Edit | Drop:
    if isinstance(entry, Unreadable):
        name = _name(entry.path, root)
        return Drop(Source(id=_new_id(entry.id, name, taken), source=name, path=entry.path), entry.reason, "failed")
    files = {column: absolute(path) for column, path in entry.files.items()}
    pair_id = _new_id(entry.id, _name(files["edited_video"], root), taken)
    row = Source(id=pair_id, source=_name(files["source_video"], root), path=files["source_video"])
    for column, path in files.items():
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long
            return Drop(row, f'its {column} "{_name(path, root)}" is missing', "failed")
    if not (task := entry.settled_task(guess_task)):
        return Drop(row, 'its instruction does not show which task it is; name one in a "task" column', "skipped")
    return Edit(
        id=row.id,
        source=row.source,
        clip=None,
        task=task,
        instruction=entry.instruction,
        source_video=files["source_video"],
        edited_video=files["edited_video"],
        mask_video=files.get("mask_video"),
        reference_image=files.get("reference_image"),
    )


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name


def _new_id(written: str | None, name: str, taken: Counter[str]) -> str:
    """A plain id stays with the first pair to claim it, so adding rows or a limit changes no other pair's."""
    # Windows and macOS take names that differ only in case for the same file.
    pair_id = written if written and PLAIN_ID.fullmatch(written) else source_id(written or name, name)
    first = pair_id.lower()
    while taken[pair_id.lower()]:
        pair_id = source_id(written or name, name, taken[first])
        taken[first] += 1
    taken[pair_id.lower()] += 1
    return pair_id
