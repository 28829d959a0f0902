"""Lists of videos, and the reading that lists of pairs share with them: .txt, .csv, .tsv and .jsonl."""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeFloat, ValidationError, field_validator

from shotwright.curate.tables import BadRow, find_header, plain_name, read_seconds, read_table
from shotwright.errors import Refused, first_problem

LIST_SUFFIXES = {".txt", ".csv", ".tsv", ".jsonl"}
# Left unread, such a column would silently turn a range into the whole video.
RANGE_LOOKALIKE = re.compile(r"(start|end)(s|ms|secs?|second|time|timestamp|timecode|frame)?")

Cells = list[tuple[str, Any]]


class Row(BaseModel, allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True):
    """A list's columns are the fields of a subclass."""


class Entry(Row):
    path: Path
    start_seconds: NonNegativeFloat | None = None
    end_seconds: NonNegativeFloat | None = None
    caption: str | None = None
    instruction: str | None = None
    mask_video: Path | None = None

    @field_validator("start_seconds", "end_seconds", mode="before")
    @classmethod
    def _read_time(cls, time: Any) -> Any:
        return read_seconds(time) if isinstance(time, str) else time


def read_list(path: Path) -> list[Entry]:
    """Its entries, with paths taken from the list's own folder."""
    entries = []
    for row in read_rows(path, "path", _entry):
        if isinstance(row, BadRow):
            raise Refused(f"{path}, {row}.")
        entries.append(row)
    return entries


def read_rows[R: Row](path: Path, column: str, parse: Callable[[int, Cells, Path], R]) -> Iterator[R | BadRow]:
    """Each row of a list that has this column, parsed from its line number, its cells and the list's folder."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refused(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    if "\0" in text:
        raise Refused(f"{path} is not UTF-8 text; save it as UTF-8.")
    try:
        for row in _rows(text, path.suffix.lower(), column):
            try:
                yield row if isinstance(row, BadRow) else parse(*row, path.parent)
            except BadRow as error:
                yield error
    except BadRow as error:
        raise Refused(f"{path}, {error}.") from error


def parse_row[R: Row](model: type[R], line: int, cells: Cells, folder: Path) -> R:
    """Columns that the model lacks are passed over."""
    values: dict[str, Any] = {}
    for heading, cell in _filled(cells):
        if (name := _columns(model).get(plain_name(heading))) and values.setdefault(name, cell) != cell:
            raise BadRow(line, f'two columns are called "{heading}"')
    try:
        row = model.model_validate(values)
    except ValidationError as error:
        raise BadRow(line, first_problem(error).replace("Value error, ", "")) from error
    return row.model_copy(update={name: locate(str(cell), folder) for name, cell in row if isinstance(cell, Path)})


@cache
def _columns(model: type[Row]) -> dict[str, str]:
    return {plain_name(name): name for name in model.model_fields}


def _filled(cells: Cells) -> Cells:
    return [(heading, cell) for heading, cell in cells if cell not in ("", None)]


def _rows(text: str, suffix: str, column: str) -> Iterator[tuple[int, Cells] | BadRow]:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if suffix == ".jsonl":
        yield from (_json_row(number, line, column) for number, line in lines)
    elif header := find_header(text, plain_name(column)):
        for row in read_table(text, *header):
            yield row if isinstance(row, BadRow) or header[1] != ";" else (row[0], _with_decimal_points(row[1]))
    elif suffix == ".txt" and column == "path":
        yield from ((number, [(column, line.strip('"'))]) for number, line in lines)
    elif lines:
        raise BadRow(lines[0][0], f'expected a header with a column called "{column}"')


def _with_decimal_points(cells: Cells) -> Cells:
    """A spreadsheet separates with semicolons where the comma marks decimals, so 30,125 is not in doubt there."""
    return [
        (h, re.sub(r"^(\d+),", r"\1.", c) if plain_name(h).endswith("seconds") and "." not in c else c)
        for h, c in cells
    ]


def _json_row(number: int, line: str, column: str) -> tuple[int, Cells] | BadRow:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        return BadRow(number, f"not JSON ({error})")
    if not isinstance(row, dict):
        return BadRow(number, f'expected an object with a "{column}"')
    return number, [(name, cell.strip() if isinstance(cell, str) else cell) for name, cell in row.items()]


def _entry(line: int, cells: Cells, folder: Path) -> Entry:
    entry = parse_row(Entry, line, cells, folder)
    for heading, _ in _filled(cells):
        if (edge := RANGE_LOOKALIKE.fullmatch(plain_name(heading))) and getattr(entry, f"{edge[1]}_seconds") is None:
            raise BadRow(line, f'the column "{heading}" is not read; give seconds, and call it "{edge[1]}_seconds"')
    if entry.end_seconds is not None and entry.end_seconds <= (entry.start_seconds or 0):
        raise BadRow(line, "end_seconds must be after start_seconds")
    return entry


def locate(written: str, folder: Path) -> Path:
    """Windows writes backslashes, and macOS stores an accent apart from its letter."""
    slashed = written.replace("\\", "/")
    spellings = [written, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))]
    paths = [folder / os.path.expanduser(spelling) for spelling in dict.fromkeys(spellings)]  # noqa: PTH111
    return next(filter(os.path.exists, paths), paths[0])
