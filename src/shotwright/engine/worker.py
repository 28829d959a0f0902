"""Doing units of work in this process."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from copy import copy
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from shotwright.cache.digests import persist_digests
from shotwright.engine.failures import fail, is_disk_full, reason_for, spoils_process, stop_if_systemic
from shotwright.engine.keys import files_held_still
from shotwright.engine.ledger import Account, Ledger, ModelUse, Progress
from shotwright.engine.run import Run
from shotwright.engine.store import Store
from shotwright.engine.trail import NO_TRAIL, Trail
from shotwright.engine.units import RESULTS, Waiting, nothing_waiting
from shotwright.errors import Refused, Stopped
from shotwright.graph.declare import Kind
from shotwright.graph.plan import Plan, Step
from shotwright.models.backends import LazyModel, release_all
from shotwright.models.memory import is_out_of_memory
from shotwright.progress import Headway, listening
from shotwright.records import Drop, Record
from shotwright.tally import tally
from shotwright.turns import taking_turn

BATCH_ITEMS = 8


class Enough(BaseException):
    """The last step has as many results as were asked for."""


class Worker:
    """Holds a plan's models, and keeps those of one group loaded from unit to unit."""

    def __init__(
        self,
        plan: Plan,
        store: Store,
        work_folder: Path | None = None,
        keeps_going: bool = False,
        has_gpu: bool = False,
    ) -> None:
        self.plan, self.store, self.keeps_going, self.has_gpu = plan, store, keeps_going, has_gpu
        self.trail: Trail = NO_TRAIL
        self.models = {backend: LazyModel(backend, lambda name: self.trail.loading(name)) for backend in plan.backends}
        self.runs = {
            step.id: Run(store, plan.settings.seed, plan.profile, plan.cast, work_folder, plan.review, plan.edit_ids)
            for step in plan.steps
        }
        self.batch_items: dict[str, int] = defaultdict(lambda: BATCH_ITEMS)  # fewer, once memory has run out
        self.functions = {step.id: self._bound(step) for step in plan.steps}

    def _bound(self, step: Step) -> Callable[..., Any]:
        models = {name: self.models[backend] for name, backend in self.plan.backends_of(step).items()}
        return partial(step.node.function, **dict.fromkeys(step.node.roles) | models, **step.values)

    def hold_only(self, steps: list[Step]) -> bool:
        """Release the models that these steps don't use. Says whether any was loaded."""
        needed = {backend for step in steps for backend in self.plan.backends_of(step).values()}
        return release_all(*(model for backend, model in self.models.items() if backend not in needed))

    def hand_in(self, ledger: Ledger) -> None:
        """Enter what the models and the store have done since the last call."""
        for number, model in enumerate(self.models.values()):
            if model.used:
                ledger.add_use(number, ModelUse(model.revision, model.loads))
            model.loads = 0
        ledger.folders |= self.store.asked_for
        self.store.asked_for.clear()


class Shift:
    """A worker's way through one unit.

    An item goes through all the steps it can before the next item starts, so that they share one decode of it.
    """

    def __init__(
        self, worker: Worker, group: list[Step], ledger: Ledger, progress: Progress, wanted: int | None = None
    ) -> None:
        self._worker, self._group, self._progress, self._wanted = worker, group, progress, wanted
        self._plan, self._accounts = worker.plan, ledger.accounts
        self._at_hand = {step.id for step in group if step.node.kind is Kind.ITEM}
        self._consumers = {step.id: [self._accounts[s.id] for s in self._plan.consumers[step]] for step in group}
        self._account = self._accounts[group[0].id]  # of the step in hand
        self.waiting = nothing_waiting()

    def work(self, waiting: Waiting) -> Waiting:
        """Returns what then waits for steps outside the group."""
        self.waiting, first = waiting, self._group[0]
        sources = sorted({source for step in self._group for source in waiting.get(step.id, ())})
        with listening(self._show), persist_digests(self._worker.store), files_held_still():
            if first.node.kind.takes_all:
                self._run(self._accounts[first.id], self._take(first, sources))
            elif self._plan.at_once(first) > 1:
                self._run_together(self._accounts[first.id], self._take(first, sources))
            for source, following in zip_longest(sources, sources[1:]):
                for step in self._group:
                    if source in waiting.get(step.id, ()):
                        self._drain(step, source, waiting[step.id].get(following, [])[:1])
        return waiting

    def pass_on(self, account: Account, outputs: list[Any], hold: bool = False) -> None:
        kept = [output for output in outputs if not isinstance(output, Drop)]
        if len(kept) < len(outputs):
            account.drops += [output for output in outputs if isinstance(output, Drop)]
            account.dropped = len(account.drops)
        account.out += len(kept)
        consumers = self._consumers[account.step.id]
        for consumer in consumers:
            consumer.received += len(kept)
        self._progress(account)
        if not consumers:
            self.waiting[RESULTS][RESULTS] += kept
            if self._wanted is not None and account.out >= self._wanted:
                raise Enough
        for number, item in enumerate(kept, 1):
            for consumer in consumers:
                if hold or consumer.step.id not in self._at_hand:
                    self.waiting[consumer.step.id][item.source].append(item)
                else:
                    self._run(consumer, [item], kept[number : number + 1])

    def _take(self, step: Step, sources: list[str]) -> list[Record]:
        queue = self.waiting[step.id]
        return [item for source in sources for item in sorted(queue.pop(source, ()), key=lambda item: item.id)]

    def _drain(self, step: Step, source: str, following: list[Record]) -> None:
        items, kind = self._take(step, [source]), step.node.kind
        while items:
            size = {Kind.ITEM: 1, Kind.BATCH: self._worker.batch_items[step.id]}.get(kind, len(items))
            batch, items = items[:size], items[size:]
            self._run(self._accounts[step.id], batch, items[:1] or following)

    def _run(self, account: Account, items: list[Record], following: list[Record] | None = None) -> None:
        self._account = account
        self._progress(account)
        started, tallied = time.perf_counter(), dict(tally)
        if following and self._worker.has_gpu:
            following[0].look_ahead()
        outputs = self._invoke(account, items, self._worker.runs[account.step.id])
        account.charge(items, started, tallied)
        account.headway = None
        self.pass_on(account, outputs)

    def _run_together(self, account: Account, items: list[Record]) -> None:
        """Several items at a time, so that their requests to a server overlap."""

        def call(item: Record) -> list[Any]:
            with taking_turn():
                return self._invoke(account, [item], copy(self._worker.runs[account.step.id]))

        started, tallied, outputs = time.perf_counter(), dict(tally), []
        pool, context = ThreadPoolExecutor(self._plan.at_once(account.step)), copy_context()
        try:
            for output in pool.map(lambda item: context.copy().run(call, item), items):
                outputs += output
                self._progress(account)
        finally:
            pool.shutdown(cancel_futures=True)
        account.charge(items, started, tallied)
        self.pass_on(account, outputs, hold=True)

    def _show(self, headway: Headway) -> None:
        self._worker.trail.beat()
        self._account.headway = headway
        self._progress(self._account)

    def _invoke(self, account: Account, items: list[Record], run: Run) -> list[Any]:
        """Run a node. An error costs the items it was given, unless it would cost every other item too."""
        step, worker = account.step, self._worker
        if items and (deaths := worker.trail.begin(step.id, items[0].source)):
            return self._fail(account, items, deaths)
        reused, computed = run.reused, run.computed
        try:
            extras = {"run": run} if step.node.takes_run else {}
            result = worker.functions[step.id](items[0] if step.node.kind is Kind.ITEM else items, **extras)
            outputs = (
                [result] if isinstance(result, Record) or not isinstance(result, Iterator | list) else list(result)
            )
        except (Refused, Stopped) as error:
            raise type(error)(f"{step.title}: {error}") from error
        except Exception as error:
            if not (smaller := self._another_try(step, items, error)):
                return self._fail(account, items, reason_for(error), error)
        else:
            account.finished += len(items)
            account.streak.clear()
            if run.computed > computed:
                account.worked += len(items)
            elif run.reused > reused:
                account.cached += len(items)
            return (
                list(map(run.review.overruling, outputs)) if run.review.decisions and step.node.is_filter else outputs
            )
        # Out here the error is gone, and with it the tensors that its traceback held.
        return [output for batch in smaller for output in self._invoke(account, batch, run)]

    def _another_try(self, step: Step, items: list[Record], error: Exception) -> list[list[Record]]:
        """The batches to try after an error, if any. Raises what must end the run."""
        kind, worker = step.node.kind, self._worker
        if is_disk_full(error):
            raise Stopped(f"{step.title}: the disk is full") from error
        if kind is Kind.SINK:
            raise error  # an empty manifest must never take the place of a good one
        if kind.takes_all:
            raise Stopped(f"{step.title}: {reason_for(error)}") from error
        if spoils_process(error):
            worker.trail.die(reason_for(error))
        is_short = is_out_of_memory(error)
        if kind is Kind.BATCH and len(items) > 1:
            size = len(items) // 2 if is_short else 1  # or else, to find the one that is to blame
            if is_short:
                worker.batch_items[step.id] = size
            return [items[start : start + size] for start in range(0, len(items), size)]
        return [items] if is_short and worker.hold_only([step]) else []

    def _fail(self, account: Account, items: list[Record], reason: str, error: Exception | None = None) -> list[Drop]:
        account.finished += len(items)
        drops = fail(account, items, reason, error)
        if not self._worker.keeps_going:
            stop_if_systemic(account)
        return drops
