"""Where each stored value is, in 16 bytes, so that every worker can know of tens of millions.

Beside a segment lies a list of its lines' marks and ends, which spares reading the values. That list may lag or be
missing, and a mark is only part of a key, so a place is a hint that its reader checks.
"""

import struct
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

KEY_LENGTH = 32
ENTRY = struct.Struct("<qq")
MARK_BITS, PART_SHIFT = 60, 44
MIN_LOOSE = 50_000


def mark_of(key: str | bytes) -> int:
    return int(key[KEY_LENGTH - MARK_BITS // 4 : KEY_LENGTH], 16)


@dataclass
class Segment:
    path: Path
    lines: int = 0  # that are known so far
    size: int = 0  # of those

    @property
    def listing(self) -> Path:
        return self.path.with_suffix(".places")

    def read_on(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The marks and the offsets of the whole lines that were added since the last call."""
        entries = np.empty((0, 2), np.int64)
        with suppress(FileNotFoundError), self.listing.open("rb") as file:
            file.seek(self.lines * ENTRY.size)
            data = file.read()
            entries = np.frombuffer(data, "<i8", len(data) // ENTRY.size * 2).reshape(-1, 2)
        is_sound = (np.diff(entries[:, 1], prepend=self.size) > 0) & (entries[:, 1] <= size)
        entries = entries[np.logical_and.accumulate(is_sound)]
        end, unlisted = int(entries[-1, 1]) if len(entries) else self.size, []
        with self.path.open("rb") as file:
            file.seek(end)
            for line in (line for line in file if line.endswith(b"\n")):
                end += len(line)
                try:
                    unlisted.append((mark_of(line), end))
                except ValueError:  # spoilt on disk
                    unlisted.append((-1, end))
        marks, ends = np.concatenate([entries, np.array(unlisted, np.int64).reshape(-1, 2)]).T
        starts = np.concatenate([[self.size], ends])[:-1]
        self.lines, self.size = self.lines + len(marks), end
        return marks, starts


class Places:
    """From a mark to the place that was given for it last."""

    def __init__(self) -> None:
        self._marks = self._places = np.empty(0, np.int64).data  # sorted by mark
        self._loose: dict[int, int] = {}
        self.extend([], [])

    def get(self, mark: int) -> int | None:
        if (place := self._loose.get(mark)) is not None:
            return place
        part = mark >> PART_SHIFT
        after = bisect_right(self._marks, mark, self._parts[part], self._parts[part + 1])
        return self._places[after - 1] if after and self._marks[after - 1] == mark else None

    def add(self, mark: int, place: int) -> None:
        self._loose[mark] = place
        if len(self._loose) > MIN_LOOSE + len(self._marks) // 16:
            self.extend([], [])

    def extend(self, marks: list[np.ndarray], places: list[np.ndarray]) -> None:
        all_marks = np.concatenate([self._marks, np.fromiter(self._loose, np.int64), *marks])
        all_places = np.concatenate([self._places, np.fromiter(self._loose.values(), np.int64), *places])
        order = np.argsort(all_marks, kind="stable")
        self._marks, self._places, self._loose = all_marks[order].data, all_places[order].data, {}
        # Marks are hashes, so their first bits say nearly where each one is.
        self._parts = np.searchsorted(self._marks, np.arange(2 ** (MARK_BITS - PART_SHIFT) + 1) << PART_SHIFT).data
