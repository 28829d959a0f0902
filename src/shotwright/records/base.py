"""What every record has, and how it is named."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from shotwright.gauges import gauge
from shotwright.records.plans import Task


@dataclass(frozen=True, kw_only=True)
class Record:
    socket: ClassVar[str]

    id: str
    source: str  # the file's name within its input folder
    scores: dict[str, float] = field(default_factory=dict)
    made_by: dict[str, str] = field(default_factory=dict)  # role to backend

    @property
    def planned_task(self) -> Task | None:
        """What the work on it is counted towards."""
        return None

    @property
    def origin(self) -> str:
        """Items of one origin share stored work, and so go to the same worker."""
        return self.source

    def look_ahead(self) -> None:
        """It is next in line."""

    def scored(self, **scores: float) -> Self:
        fields: dict[str, Any] = vars(self) | {"scores": self.scores | scores}
        return type(self)(**fields)  # as `replace`, in half the time

    def outside(self, score: str, fault: str, low: float = -inf, high: float = inf) -> Drop | None:
        """A drop that names the fault, if the score is past a limit."""
        gauge(self.id, score, value := self.scores[score], low, high)
        if low <= value <= high:
            return None
        return Drop(self, f"{fault}: {score} {value:.3g} is {f'under {low:g}' if value < low else f'over {high:g}'}")

    def crediting(self, **backends: object) -> Self:
        return replace(self, made_by=self.made_by | {role: str(model) for role, model in backends.items()})


@dataclass(frozen=True)
class Drop:
    """An item that was not kept: turned down by a rule, beyond the profile, or lost to an error."""

    item: Record
    reason: str
    status: Literal["filtered", "skipped", "failed"] = "filtered"


def source_id(name: str, *details: object) -> str:
    """Safe as a file name or WebDataset key anywhere. It has no underscore: those join the parts of an id."""
    slug = re.sub(r"[^a-z0-9]+", "-", Path(name).stem.lower())[:40].strip("-")
    return f"{slug or 'video'}-{hashlib.sha256(ascii((name, *details)).encode()).hexdigest()[:10]}"


def clip_id(source: str, start_frame: int, end_frame: int) -> str:
    return f"{source}_{start_frame:06}-{end_frame:06}"
