"""Reading the lists in data/, and finding their names in a sentence."""

import csv
import re
from collections.abc import Iterator, Mapping
from importlib.resources import files


def read_rows(name: str) -> list[dict[str, str]]:
    text = files(__package__).joinpath("data", f"{name}.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def other_names(row: dict[str, str]) -> tuple[str, ...]:
    return tuple(filter(None, row["also_called"].split("|")))


def mentions[T](text: str, named: Mapping[str, T]) -> Iterator[tuple[re.Match[str], T]]:
    """What the text names, in order. Of two names that start at one word, the longer counts."""
    names = sorted(named, key=len, reverse=True)
    pattern = "|".join("(" + r"[\s-]+".join(map(re.escape, re.split(r"[ -]", name))) + ")" for name in names)
    for found in re.finditer(rf"\b(?:{pattern})\b", text, re.IGNORECASE):
        yield found, named[names[(found.lastindex or 1) - 1]]
