"""Running a plan: phase by phase and group by group, in this process or by a crew."""

import logging
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from shotwright.cache.directory import PARTIAL
from shotwright.engine.crew import Crew
from shotwright.engine.failures import stop_if_systemic
from shotwright.engine.ledger import Account, Counts, Ledger, Progress
from shotwright.engine.shares import Shard, Share, Shares
from shotwright.engine.store import Store
from shotwright.engine.units import RESULTS, Brief, Done, Unit, cut_units, merge, nothing_waiting
from shotwright.engine.worker import Enough, Shift, Worker
from shotwright.graph.declare import Kind
from shotwright.graph.plan import Plan, Step
from shotwright.graph.settings import Host
from shotwright.logs import LogConfig

MODEL_BUDGET_GIGABYTES = 8.0
TIMEOUT_SECONDS = 1800.0

Loaded = dict[Step, list[Any]]


@dataclass(frozen=True)
class Staffing:
    """Who does the work. With no crew it is this process, and nothing guards against a crash or a hang."""

    crew: Crew | None = None
    shard: Shard | None = None
    timeout_seconds: float = TIMEOUT_SECONDS
    keeps_going: bool = False
    log_level: int = logging.WARNING


ALONE = Staffing()


def load(plan: Plan, host: Host) -> Loaded:
    """What each loader lists. This only reads, so a refusal here leaves nothing behind."""
    return {
        step: list(step.node.function(host=host, **step.values)) for step in plan.steps if step.node.kind is Kind.LOAD
    }


class Executor:
    """Whole-set steps run here. The rest is cut into units, and one group is finished before the next begins.

    So a worker loads a model once, and a single GPU can run a plan with five big ones.
    """

    def __init__(
        self,
        plan: Plan,
        store: Store,
        progress: Progress = lambda account: None,
        work_folder: Path | None = None,
        staffing: Staffing = ALONE,
        log_path: Path | None = None,
    ) -> None:
        self.plan, self.ledger = plan, Ledger(plan)
        self._phases = plan.phases(MODEL_BUDGET_GIGABYTES)
        # Those that shards work on: all up to the last that has more than a whole-set step.
        shared = (n for n, groups in enumerate(self._phases, 1) if _per_source(groups))
        self.phase, self.shared_phases = 1, max(shared, default=1)
        self._progress, self._staffing = progress, staffing
        self._worker = Worker(plan, store, work_folder, staffing.keeps_going)
        trails = store.root / PARTIAL / uuid.uuid4().hex
        log_config = LogConfig(log_path, staffing.log_level)
        self._brief = Brief(plan, store.root, trails, staffing.timeout_seconds, staffing.keeps_going, log_config)
        self._waiting = nothing_waiting()
        self._unfinished: dict[str, dict[str, Counts]] = {}
        self._wanted: int | None = None
        self._names = map(str, count())

    @property
    def accounts(self) -> list[Account]:
        return list(self.ledger.accounts.values())

    def standing(self) -> list[Account]:
        """As things are now, with the units that are under way. Another thread may ask."""
        return self.ledger.with_unfinished(list(self._unfinished.values()))

    def run(self, loaded: Loaded, wanted: int | None = None, shares: Shares | None = None) -> list[Any]:
        """What the last step gives; with `wanted`, work stops once there are that many. A shard gives nothing."""
        self._wanted, crew, shard = wanted, self._staffing.crew, self._staffing.shard
        with ExitStack() as stack, suppress(Enough):
            stack.callback(self._worker.hold_only, [])
            if crew:
                self._brief.trails.mkdir(parents=True)
                stack.callback(shutil.rmtree, self._brief.trails, ignore_errors=True)
                stack.callback(crew.rest)
            for step, items in loaded.items():
                account, shift = self.ledger.accounts[step.id], self._shift([step])
                account.received = account.finished = len(items)
                shift.waiting = self._waiting
                shift.pass_on(account, items, hold=True)
            for phase, groups in enumerate(self._phases[: self.shared_phases if shard else None], 1):
                self.phase = phase
                self._take_all(groups[0])
                groups = _per_source(groups)
                sources = sorted({source for group in groups for s in group for source in self._waiting.get(s.id, ())})
                left = self._take_over(shares, groups, sources) if shares else sources
                if left and shard and shares:
                    self._do_share(shares, groups, sorted(set(left) & set(shard.share_of(sources))))
                    return []
                self._work_through(groups, left)
        self._worker.hand_in(self.ledger)
        for account in self.accounts:  # however the work was shared out
            account.drops.sort(key=lambda drop: (drop.item.source, drop.item.id))
        return self._waiting[RESULTS][RESULTS]

    def _shift(self, group: list[Step]) -> Shift:
        return Shift(self._worker, group, self.ledger, self._progress, self._wanted)

    def _take_all(self, group: list[Step]) -> None:
        if (step := group[0]).node.kind.takes_all:
            if (crew := self._staffing.crew) and (self.plan.backends_of(step) or step == self.plan.last):
                crew.rest()  # this process needs the memory now
            self._worker.hold_only(group)
            self._shift([step]).work(self._waiting)

    def _take_over(self, shares: Shares, groups: list[list[Step]], sources: list[str]) -> list[str]:
        """Take what shards have finished of this phase. Returns the other sources."""
        left = set(sources)
        for share in shares.finished(self.phase, self._worker.store):
            if left.issuperset(share.sources):  # arrays of different sizes may overlap
                left.difference_update(share.sources)
                for queue in (self._waiting[s.id] for group in groups for s in group if self._waiting.get(s.id)):
                    for source in share.sources:
                        queue.pop(source, None)
                merge(self._waiting, share.passed)
                self.ledger.add(share.entries.as_earlier_work())
        return sorted(left)

    def _do_share(self, shares: Shares, groups: list[list[Step]], sources: list[str]) -> None:
        everything, self._waiting, self.ledger = self._waiting, nothing_waiting(), Ledger(self.plan)
        for step in (step for group in groups for step in group):
            own = {source: everything[step.id][source] for source in sources if source in everything[step.id]}
            merge(self._waiting, {step.id: own})
            self.ledger.accounts[step.id].received = sum(map(len, own.values()))
        everything.clear()
        self._work_through(groups, sources)
        self._worker.hand_in(self.ledger)
        if sources:
            shares.save(self.phase, Share(sources, self._waiting, self.ledger.entries()))

    def _work_through(self, groups: list[list[Step]], sources: list[str]) -> None:
        crew = self._staffing.crew
        if crew and sources:
            groups = [part for group in groups for part in crew.regroup(self.plan, group)]
        for batch in self._batches(sources):
            for group in groups:
                size = crew.size_for(self.plan, group) if crew else 1
                units = cut_units(next(self._names), group, self._waiting, batch, size)
                if crew and units:
                    self._hand_out(crew, group, units)
                while units:
                    self._worker.hold_only(group)
                    self._do(group, units.pop(0))

    def _batches(self, sources: list[str]) -> Iterator[list[str]]:
        """A preview starts small, or the first group would work through every source for one result."""
        size = len(sources) if self._wanted is None else 1
        while sources:
            yield sources[:size]
            sources, size = sources[size:], 2 * size

    def _do(self, group: list[Step], unit: Unit) -> None:
        try:
            self._shift(group).work(unit.waiting)
        finally:  # a preview ends in the middle of one
            merge(self._waiting, unit.waiting)

    def _hand_out(self, crew: Crew, group: list[Step], units: list[Unit]) -> None:
        for event in crew.work(self._brief, group, units):
            if isinstance(event, Done):
                self._unfinished.pop(event.name, None)
                merge(self._waiting, event.passed)
                self.ledger.add(event.entries)
                for step in () if self._staffing.keeps_going else group:
                    stop_if_systemic(self.ledger.accounts[step.id])
            else:
                self._unfinished[event.name] = event.counts
            for account in self.standing():
                if account.received and account.step in group:
                    self._progress(account)
        units.clear()


def _per_source(groups: list[list[Step]]) -> list[list[Step]]:
    return [own for group in groups if (own := [step for step in group if not step.node.kind.takes_all])]
