"""The account of a run: what each step took, passed on and dropped, and what each model did."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace

from shotwright.errors import Stopped
from shotwright.graph.plan import Plan, Step
from shotwright.progress import Headway
from shotwright.records import Drop, Record
from shotwright.tally import tally


@dataclass
class Counts:
    finished: int = 0
    out: int = 0
    dropped: int = 0
    cached: int = 0  # items whose costly work all came from the store
    worked: int = 0  # items that needed some
    seconds: float = 0.0
    shard_seconds: float = 0.0  # spent in earlier runs, by shards
    headway: Headway | None = None  # within the item in hand
    drops: list[Drop] = field(default_factory=list)
    work: Counter[str] = field(default_factory=Counter)
    task_seconds: dict[str | None, float] = field(default_factory=lambda: defaultdict(float))
    streak: dict[str, tuple[float, str]] = field(default_factory=dict)  # sources that failed since an item last passed

    def add(self, other: Counts) -> None:
        for name in ("finished", "out", "dropped", "cached", "worked", "seconds", "shard_seconds", "drops", "work"):
            total = getattr(self, name)
            total += getattr(other, name)
            setattr(self, name, total)
        for task, seconds in other.task_seconds.items():
            self.task_seconds[task] += seconds
        if other.cached or other.worked or other.out:
            self.streak.clear()
        self.streak |= other.streak
        self.headway = other.headway or self.headway

    def charge(self, items: list[Record], started: float, tallied: dict[str, int]) -> None:
        """The time and the costly work since then are this step's, spread evenly over the items' tasks."""
        seconds = time.perf_counter() - started
        self.seconds += seconds
        if tallied != dict(tally):
            self.work += tally - Counter(tallied)
        for item in items:
            self.task_seconds[item.planned_task] += seconds / len(items)

    def in_brief(self) -> Counts:
        return Counts(self.finished, self.out, self.dropped, self.cached, seconds=self.seconds, headway=self.headway)


@dataclass(kw_only=True)
class Account(Counts):
    step: Step
    received: int = 0


Progress = Callable[[Account], None]


@dataclass
class ModelUse:
    revision: str | None = None
    loads: int = 0


@dataclass
class Entries:
    """A ledger as it travels between processes."""

    counts: dict[str, Counts]  # by step id
    models: dict[int, ModelUse]  # by place among the plan's backends
    folders: set[str]  # the keys of those in the store that were used

    def as_earlier_work(self) -> Entries:
        """To the run that takes it over, all of it came from the store."""
        counts = {
            id: Counts(c.finished, c.out, c.dropped, c.cached + c.worked, shard_seconds=c.seconds, drops=c.drops)
            for id, c in self.counts.items()
        }
        return Entries(counts, {number: ModelUse(use.revision) for number, use in self.models.items()}, self.folders)


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.accounts = {step.id: Account(step=step) for step in plan.steps}
        self.models: dict[int, ModelUse] = {}
        self.folders: set[str] = set()

    def entries(self) -> Entries:
        names = [each.name for each in fields(Counts)]
        counts = {id: Counts(*(getattr(a, name) for name in names)) for id, a in self.accounts.items() if a.finished}
        return Entries(counts, self.models, self.folders)

    def add(self, entries: Entries) -> None:
        self._add_counts(self.accounts, entries.counts)
        self.folders |= entries.folders
        for number, use in entries.models.items():
            self.add_use(number, use)

    def add_use(self, number: int, use: ModelUse) -> None:
        total = self.models.setdefault(number, ModelUse(use.revision))
        if total.revision != use.revision:
            raise Stopped(
                f"Two machines hold different revisions of {self._plan.backends[number].name} "
                f"({total.revision} and {use.revision}). Give them one copy, by a shared HF_HOME."
            )
        total.loads += use.loads

    def with_unfinished(self, units: Iterable[dict[str, Counts]]) -> list[Account]:
        """Accounts to show, which count the work of units that are still under way."""
        shown = {id: replace(a, **vars(a.in_brief())) for id, a in self.accounts.items()}
        for counts in units:
            self._add_counts(shown, counts)
        return list(shown.values())

    def _add_counts(self, accounts: dict[str, Account], counts: dict[str, Counts]) -> None:
        for id, own in counts.items():
            accounts[id].add(own)
            for consumer in self._plan.consumers[accounts[id].step]:
                accounts[consumer.id].received += own.out
