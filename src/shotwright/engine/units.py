"""The unit of work: one group of steps over some of the items that wait for them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from shotwright.engine.ledger import Counts, Entries
from shotwright.graph.declare import Kind
from shotwright.graph.plan import Plan, Step
from shotwright.logs import LogConfig
from shotwright.records import Record

MAX_SOURCES = 256
TURNS = 4  # a unit is at most one of so many that each worker has left, so that all finish together
RESULTS = ""  # in place of a step's id, for what the last step gives

Waiting = dict[str, dict[str, list[Record]]]  # by step id, and then by source


def nothing_waiting() -> Waiting:
    return defaultdict(_by_source)


def _by_source() -> dict[str, list[Record]]:
    return defaultdict(list)


def merge(waiting: Waiting, more: Waiting) -> None:
    for id, sources in more.items():
        for source, items in sources.items():
            waiting[id][source] += items


@dataclass(frozen=True)
class Brief:
    """All that a worker is told of the run."""

    plan: Plan
    store_root: Path
    trails: Path  # a folder of this run's own
    timeout_seconds: float
    keeps_going: bool
    log_config: LogConfig


@dataclass
class Unit:
    name: str
    steps: list[str]
    waiting: Waiting


@dataclass
class Done:
    name: str
    passed: Waiting  # for steps outside the unit
    entries: Entries


@dataclass
class Glance:
    """How far a unit is."""

    name: str
    counts: dict[str, Counts]


def cut_units(name: str, group: list[Step], waiting: Waiting, sources: Iterable[str], workers: int) -> list[Unit]:
    """Takes these sources' items out of `waiting`. A film is shared out too, if no step needs it whole."""
    may_split = workers > 1 and all(step.node.kind is Kind.ITEM for step in group)
    steps = [step.id for step in group]
    parts: dict[tuple[str, str], list[tuple[str, Record]]] = defaultdict(list)
    queues = [(id, waiting[id]) for id in steps if waiting.get(id)]
    for source in sources:
        for id, queue in queues:
            for item in queue.pop(source, ()):
                parts[source, item.origin if may_split else ""].append((id, item))
    left, units = sorted(parts, reverse=True), list[Unit]()
    while left:
        units.append(Unit(f"{name}-{len(units)}", steps, nothing_waiting()))
        for _ in range(min(max(1, len(left) // (TURNS * workers) if workers > 1 else len(left)), MAX_SOURCES)):
            for id, item in parts.pop(left.pop()):
                units[-1].waiting[id][item.source].append(item)
    return units
