"""The lists of a benchmark: its cases, people's ratings of them, and real film to hold them against."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    NonNegativeInt,
    PositiveFloat,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from shotwright.curate.lists import LIST_SUFFIXES, Cells, Row, locate, parse_row, read_rows
from shotwright.curate.pair_lists import Guess, Tasked
from shotwright.curate.pairs import LIST_NAMES
from shotwright.curate.tables import BadRow, plain_name
from shotwright.errors import Refused
from shotwright.files import absolute
from shotwright.media.sampling import spread
from shotwright.records import Benchmark, Entry

MAX_REAL_CUTS = 1000
# Columns of an earlier run's manifest, which this run writes anew.
RESULTS = ("scores", "scoredby", "whynull", "foundcuts")
_DECIMAL_COMMA = BeforeValidator(lambda cell: cell.replace(",", ".") if isinstance(cell, str) else cell)


class _CaseRow(Row):
    id: str
    method: str | None = None
    reference_image: Path | None = None
    _other: dict[str, Any] = PrivateAttr()


class _GokuRow(_CaseRow, Tasked):
    source_video: Path
    edited_video: Path | None = None
    mask_video: Path | None = None
    style_image: Path | None = None
    target_caption: str = ""


class _MussRow(_CaseRow):
    video: Path | None = None
    subject: str = ""
    shot_prompts: tuple[str, ...] = ()
    cuts: tuple[NonNegativeInt, ...] | None = None
    fps: Annotated[PositiveFloat, _DECIMAL_COMMA] | None = None
    scenes: tuple[str, ...] = ()

    @field_validator("shot_prompts", "scenes", "cuts", mode="before")
    @classmethod
    def _from_cell(cls, cell: Any, info: ValidationInfo) -> Any:
        """A spreadsheet's cell holds a JSON list, or items between bars or on lines of their own."""
        if isinstance(cell, int | float):
            return [cell]
        if not isinstance(cell, str):
            return cell
        if re.match(r'\[\s*["\d\]]', cell):
            return json.loads(cell)
        if info.field_name == "cuts" and re.fullmatch(r"\d,\d{3}", cell):
            raise ValueError(f'"{cell}" could be one cut or two; leave out the comma, or put a space after it')
        between = {"shot_prompts": r"[|\n]", "scenes": r"[|\n,;]", "cuts": r"[|\s,;]"}[info.field_name or ""]
        return [part.strip() for part in re.split(between, cell) if part.strip()]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if any(a >= b for a, b in pairwise((0, *(self.cuts or ())))):
            raise ValueError("cuts must rise, and start above 0: each is the first frame of a new shot")
        counts = {len(self.shot_prompts), len(self.scenes), 0 if self.cuts is None else len(self.cuts) + 1} - {0}
        if len(counts) > 1:
            raise ValueError("shot_prompts and scenes need an item for each shot, and cuts one fewer")
        return self


class _Rating(Row):
    id: str
    method: str
    rating: Annotated[float, _DECIMAL_COMMA]
    metric: str = ""


def find_list(given: Path) -> Path:
    path = next((given / name for name in LIST_NAMES if (given / name).is_file()), given)
    if not path.exists():
        raise Refused(f'The input "{given}" does not exist.')
    if path.is_dir() or path.suffix.lower() not in LIST_SUFFIXES:
        raise Refused(f'"{given}" is no list. Give a .jsonl, .csv or .tsv file, or a folder with {LIST_NAMES[0]}.')
    return path


def _all_rows[R: Row](path: Path, parse: Callable[[int, Cells, Path], R]) -> Iterator[R]:
    """A row that is passed over would be a case that no method could fail, so any fault refuses the list."""
    for row in read_rows(path, "id", parse):
        if isinstance(row, BadRow):
            raise Refused(f"{path}, {row}.")
        yield row


def read_cases(path: Path, benchmark: Benchmark, guess_task: Guess) -> Iterator[Entry]:
    """Rows with no method take the list's name, or its folder's."""
    model = _GokuRow if benchmark == "goku" else _MussRow
    known = {*map(plain_name, model.model_fields), *RESULTS}

    def parse(line: int, cells: Cells, folder: Path) -> _CaseRow:
        row = parse_row(model, line, cells, folder)
        row._other = {name: cell for name, cell in cells if name and plain_name(name) not in known}
        return row

    rows = list(_all_rows(path, parse))
    if 0 < len(nameless := [row.id for row in rows if not row.method]) < len(rows):
        raise Refused(f'{path}: "{nameless[0]}" has no method, though other rows do.')
    for row in rows:
        fields: dict[str, Any] = {name: absolute(value) if isinstance(value, Path) else value for name, value in row}
        fields["method"] = row.method or (path.parent.name if path.name in LIST_NAMES else path.stem)
        if isinstance(row, _GokuRow):
            if not (task := row.settled_task(guess_task)):
                raise Refused(f'{path}: the instruction of "{row.id}" does not show its task; name one in a column.')
            fields |= {"video": fields.pop("edited_video"), "task": task}
        yield Entry(**fields, other=row._other)


def read_ratings(path: Path) -> dict[tuple[str, str, str], float]:
    """Several rows for one video, as from several people, are averaged."""
    given = defaultdict(list)
    for row in _all_rows(find_list(path), partial(parse_row, _Rating)):
        given[row.id, row.method, row.metric].append(row.rating)
    return {key: fmean(ratings) for key, ratings in given.items()}


def read_real_cuts(build: Path) -> tuple[tuple[Path, Path], ...]:
    """The stills on either side of the cuts in a build of `build_muss`, up to a number spread over it."""
    manifest = find_list(build)
    cuts: dict[tuple[str, Any], tuple[Path, Path]] = {}
    for row in _all_rows(manifest, partial(parse_row, _Built)):
        for before, after in pairwise(row.shots):
            if "keyframe" in before and "keyframe" in after:
                stills = (absolute(locate(str(shot["keyframe"]), manifest.parent)) for shot in (before, after))
                cuts.setdefault((row.source, after.get("start_frame")), (next(stills), next(stills)))
    if not (stills_by_cut := list(cuts.values())):
        raise Refused(f'"{build}" holds no sequences with stills. Give an output folder of build_muss.')
    return tuple(stills_by_cut[place] for place in spread(len(cuts), min(len(cuts), MAX_REAL_CUTS)))


class _Built(Row):
    source: str = ""
    shots: tuple[dict[str, Any], ...] = ()
