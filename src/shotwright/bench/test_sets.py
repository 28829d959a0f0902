"""Drawing a balanced test set from a built dataset, so that it shares no source with what is left to train on."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from typing import Any

from shotwright.bench.cases import cases_of
from shotwright.curate.case_lists import find_list
from shotwright.curate.lists import Cells, Row, locate, read_rows
from shotwright.curate.tables import BadRow
from shotwright.errors import Refused
from shotwright.files import absolute
from shotwright.records import Case, Drop, Entry, Findings, Roster, Source

METHOD = "ground truth"
TRAIN_FILE = "train.jsonl"

Built = dict[str, Any]


def split_rows(rows: list[Built], per_task: int, max_share: float, seed: int) -> tuple[list[Built], set[str]]:
    """The test rows, as many of each task or track, and the sources that are held out for them.

    Sources are taken, for the task that has fewest, until each has enough or `max_share` of all rows is held out.
    """
    by_source = defaultdict(list)
    for row in sorted(rows, key=lambda row: Random(f"{seed} {row['id']}").random()):
        by_source[row["source"]].append(row)
    waiting = defaultdict(list)
    for source in sorted(by_source, key=lambda source: Random(f"{seed} {source}").random()):
        for kind in dict.fromkeys(map(_kind, by_source[source])):
            waiting[kind].append(source)
    held: dict[str, None] = {}
    counts, room = Counter(dict.fromkeys(sorted(waiting), 0)), max_share * len(rows)
    while short := [kind for kind, count in counts.items() if count < per_task and waiting[kind]]:
        source = waiting[min(short, key=lambda kind: counts[kind])].pop()
        if source not in held and len(by_source[source]) <= room:
            held[source], room = None, room - len(by_source[source])
            counts.update(map(_kind, by_source[source]))
    each, chosen = min([per_task, *filter(None, counts.values())]), []
    for kind in counts:
        # A row from each source in turn, so that no film swamps a task.
        turns = zip_longest(*([row for row in by_source[source] if _kind(row) == kind] for source in held))
        chosen += list(filter(None, chain.from_iterable(turns)))[:each]
    return chosen, set(held)


def _kind(row: Built) -> str:
    return row.get("task") or row["track"]


class _Line(Row, extra="allow"):
    id: str
    source: str


def _parse(line: int, cells: Cells, folder: Path) -> _Line:
    row = dict(cells)
    if not ({"task", "instruction", "source_video", "edited_video"} <= row.keys() or {"track", "shots"} <= row.keys()):
        raise BadRow(line, "it is no edit pair or sequence; give an output folder of build_goku or build_muss")
    return _Line.model_validate(row)


def draw_test_set(dataset: Path, per_task: int, max_share: float, seed: int) -> list[Case | Drop]:
    manifest, rows = find_list(dataset), []
    for line in read_rows(manifest, "id", _parse):
        if isinstance(line, BadRow):
            raise Refused(f"{manifest}, {line}.")
        rows.append(line.model_dump())
    if not rows:
        raise Refused(f'"{manifest}" has no rows.')
    chosen, held = split_rows(rows, per_task, max_share, seed)
    if not chosen:
        raise Refused(f'No source of "{dataset}" can be held out within max_share; it needs more, or smaller, sources.')
    training = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows if row["source"] not in held)
    entries = tuple(map(partial(_entry, manifest.parent), chosen))
    findings, ids = Findings({TRAIN_FILE: training}), {row["id"] for row in chosen}
    cases = cases_of(Roster(entries))
    spare = (row for row in rows if row["source"] in held and row["id"] not in ids)
    return [
        *(replace(case, findings=findings) if isinstance(case, Case) else case for case in cases),
        *(
            Drop(Source(id=r["id"], source=r["source"], path=manifest), "it shares a source with the test set")
            for r in spare
        ),
    ]


def _entry(folder: Path, row: Built) -> Entry:
    names = "video", "edited_video", "source_video", "mask_video", "reference_image"
    fields: dict[str, Any] = {"id": row["id"], "method": METHOD, "other": {"source": row["source"]}}
    fields |= {name.removeprefix("edited_"): absolute(locate(row[name], folder)) for name in names if row.get(name)}
    if "task" in row:
        return Entry(task=row["task"], instruction=row["instruction"], **fields)
    subject = next((entry["name"] for entry in row["cast"] if entry["id"] == row["subject"]), "")
    prompts = tuple(shot["caption"] for shot in row["shots"])
    return Entry(
        subject=subject, shot_prompts=prompts * all(prompts), cuts=tuple(row["cuts"]), fps=row["fps"], **fields
    )
