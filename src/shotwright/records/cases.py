"""A benchmark's cases, and their scores."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from shotwright.media.arrays import Floats
from shotwright.media.footage import Footage
from shotwright.records.base import Record
from shotwright.records.plans import Task

Benchmark = Literal["goku", "muss"]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What was asked of one method, and the video that it gave."""

    id: str  # the same for all methods
    method: str
    video: Path | None = None
    reference_image: Path | None = None
    # Goku-Bench
    task: Task | None = None
    instruction: str = ""
    source_video: Path | None = None
    mask_video: Path | None = None
    style_image: Path | None = None
    target_caption: str = ""
    # MuSS
    subject: str = ""
    shot_prompts: tuple[str, ...] = ()
    cuts: tuple[int, ...] | None = None  # the first frames of all shots but the first
    fps: float | None = None  # that those are counted at, if not the video's own
    scenes: tuple[str, ...] = ()  # of each shot; by default they are all one
    other: dict[str, Any] = field(default_factory=dict)  # the list's other columns

    @property
    def files(self) -> dict[str, Path]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Path)}

    @property
    def shot_count(self) -> int | None:
        """As asked. None if the case does not say."""
        return len(self.shot_prompts) or (None if self.cuts is None else len(self.cuts) + 1)


@dataclass(frozen=True, eq=False)
class Roster:
    """All that was listed, so that a leaderboard knows of the cases that never reach it."""

    entries: tuple[Entry, ...]
    ratings: dict[tuple[str, str, str], float] = field(default_factory=dict)  # by id, method and metric or ""
    real_cuts: tuple[tuple[Path, Path], ...] = ()  # stills from either side of cuts in real film


@dataclass(frozen=True)
class Score:
    """No value, but `by`, means that the video lacks what is measured. With neither, the metric does not apply."""

    value: float | None
    by: str | None  # the way of measuring, with its version and models
    reason: str = ""  # why there is no value
    # For a metric of a whole set: this case's share of it, and what that is held against.
    sample: tuple[Floats, Floats] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Videos:
    whole: Footage
    shots: tuple[Footage, ...]
    # For an edit: all of its source, and then the parts of the three that match frame to frame.
    whole_source: Footage | None = None
    source: Footage | None = None
    edited: Footage | None = None
    mask: Footage | None = None

    @property
    def pair(self) -> tuple[Footage, Footage]:
        assert self.source and self.edited
        return self.source, self.edited


@dataclass(frozen=True, eq=False)
class Findings:
    """What is true of a whole set of cases. Each carries it to Export."""

    documents: dict[str, str]  # the text of files for the output folder, by name
    summary: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Case(Record):
    """Its `source` is its entry's id, so that all methods of a case are scored together."""

    socket = "CASES"

    entry: Entry
    roster: Roster = field(repr=False)
    opened: Videos | None = None
    results: dict[str, Score] = field(default_factory=dict)
    findings: Findings | None = field(default=None, repr=False)

    @property
    def path(self) -> Path | None:
        return self.entry.video or self.entry.source_video

    @property
    def videos(self) -> Videos:
        if not self.opened:
            raise ValueError("its videos are not open; put Open Cases before this node")
        return self.opened

    def with_results(self, results: dict[str, Score]) -> Case:
        values = {key: score.value for key, score in results.items() if score.value is not None}
        return replace(self, results=self.results | results).scored(**values)


def rosters_of(cases: list[Case]) -> list[Roster]:
    """Each once, though every worker hands back a copy of its own."""
    return list({repr(roster): roster for roster in dict.fromkeys(case.roster for case in cases)}.values())
