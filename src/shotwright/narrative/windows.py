"""Which runs of shots may be one video, and which windows to take from a run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from shotwright.media.boxes import area
from shotwright.media.footage import Footage
from shotwright.media.picture import Region
from shotwright.records import Clip

MIN_SHARED_PICTURE = 0.8  # of each shot's, when their crops differ

Window = tuple[int, int]  # places in a run; the end is exclusive
Fits = Callable[[int, int], bool]


@dataclass(frozen=True)
class Limits:
    min_shots: int
    max_shots: int
    min_seconds: float
    max_seconds: float

    def admit(self, shots: list[Clip]) -> bool:
        if not self.min_shots <= len(shots) <= self.max_shots:
            return False
        first, last = shots[0].clear_footage, shots[-1].clear_footage
        if first.start_frame >= shots[0].footage.end_frame or last.end_frame <= shots[-1].footage.start_frame:
            return False  # nothing of an end shot would be left without its fades
        whole, shared = first.cut(first.start_frame, last.end_frame), area(shared_region(shots))
        if whole.seconds <= 0 or not whole.lasts(self.min_seconds, self.max_seconds):
            return False
        return all(shared >= MIN_SHARED_PICTURE * area(_region(shot.footage)) for shot in shots)

    def __str__(self) -> str:
        return f"{self.min_shots} to {self.max_shots} shots and {self.min_seconds:g} to {self.max_seconds:g} s"


def _region(footage: Footage) -> Region:
    return footage.crop or (0, 0, *footage.index.display.size)


def shared_region(shots: Iterable[Clip]) -> Region:
    """The part of the file's picture that all of them keep."""
    lefts, tops, rights, bottoms = zip(*(_region(shot.footage) for shot in shots), strict=True)
    return max(lefts), max(tops), min(rights), min(bottoms)


def follows(before: Clip, after: Clip) -> bool:
    """Whether the film itself goes from one to the other. Two parts of one shot touch too, but with no cut."""
    is_next = before.source_id == after.source_id and after.shot_number == before.shot_number + 1
    return is_next and before.footage.end_frame == after.footage.start_frame


def in_order(clips: Iterable[Clip]) -> list[Clip]:
    return sorted(clips, key=lambda clip: (clip.source_id, clip.footage.start_frame, clip.id))


def runs_of(clips: Iterable[Clip]) -> list[list[Clip]]:
    shots = in_order(clips)
    runs = [shots[:1]] if shots else []
    for before, after in pairwise(shots):
        if not follows(before, after):
            runs.append([])
        runs[-1].append(after)
    return runs


def tile(count: int, longest: int, fits: Fits) -> list[Window]:
    """Windows that don't overlap: as many shots as can be covered, in the fewest and most even windows."""
    # For each end: the shots left out, the windows, and the sum of their squares; then where the last window starts.
    best: list[tuple[tuple[int, int, int], int | None]] = [((0, 0, 0), None)]
    for end in range(1, count + 1):
        (left, windows, squares), _ = best[end - 1]
        options: list[tuple[tuple[int, int, int], int | None]] = [((left + 1, windows, squares), None)]
        for start in range(max(0, end - longest), end):
            if fits(start, end):
                left, windows, squares = best[start][0]
                options.append(((left, windows + 1, squares + (end - start) ** 2), start))
        best.append(min(options, key=lambda option: option[0]))
    found, end = [], count
    while end:
        if (first := best[end][1]) is not None:
            found.append((first, end))
        end = end - 1 if first is None else first
    return found[::-1]


def slide(count: int, longest: int, fits: Fits, stride: int) -> list[Window]:
    """The longest window from every so many shots, but for those that lie within the one before."""
    found: list[Window] = []
    for start in range(0, count, stride):
        ends = range(min(count, start + longest), max(start, found[-1][1] if found else 0), -1)
        if end := next((end for end in ends if fits(start, end)), None):
            found.append((start, end))
    return found
