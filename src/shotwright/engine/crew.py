"""Workers in other processes: what the executor asks of them, and what each of them does with a unit."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from shotwright.engine.failures import is_disk_full
from shotwright.engine.ledger import Account, Ledger
from shotwright.engine.store import Store
from shotwright.engine.trail import NO_TRAIL, leaving_trail
from shotwright.engine.units import Brief, Done, Glance, Unit
from shotwright.engine.worker import Shift, Worker
from shotwright.errors import Refused, Stopped
from shotwright.graph.plan import Plan, Step
from shotwright.logs import open_log

log = logging.getLogger(__name__)

GLANCE_SECONDS = 0.2
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class Crew(Protocol):
    def regroup(self, plan: Plan, group: list[Step]) -> list[list[Step]]:
        """The group, or parts of it that suit different machines."""

    def size_for(self, plan: Plan, group: list[Step]) -> int: ...

    def work(self, brief: Brief, group: list[Step], units: list[Unit]) -> Iterator[Done | Glance]:
        """Do every unit, whatever becomes of the workers. It may empty the list."""

    def rest(self) -> None:
        """End the workers. More work starts others."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Member:
    """One process of a crew, for as long as it lives."""

    def __init__(self, brief: Brief, has_gpu: bool) -> None:
        self._brief, self._has_gpu = brief, has_gpu
        self._worker: Worker | None = None
        self._steps: list[str] = []

    def do(self, unit: Unit, tell: Callable[[Glance], None] = lambda glance: None) -> Done | Exception:
        """An error that must end the run is returned, so that it travels as a result does."""
        with open_log(self._brief.log_config):
            return self._run_unit(unit, tell)

    def _run_unit(self, unit: Unit, tell: Callable[[Glance], None]) -> Done | Exception:
        brief = self._brief
        try:
            with leaving_trail(brief.trails, unit.name, brief.timeout_seconds) as (trail, tries):
                worker = self._ready_for(unit, is_retry=tries > 0)
                worker.trail = trail
                try:
                    return self._shift(worker, unit, tell)
                finally:
                    worker.trail = NO_TRAIL
        except (Refused, Stopped) as error:
            log.info("A worker stopped the run", exc_info=error)
            return type(error)(str(error))  # without its cause, which may not travel
        except OSError as error:
            return Stopped("the disk is full" if is_disk_full(error) else str(error))

    def _ready_for(self, unit: Unit, is_retry: bool) -> Worker:
        brief = self._brief
        if not self._worker:
            store = Store(brief.store_root).__enter__()
            self._worker = Worker(brief.plan, store, keeps_going=brief.keeps_going, has_gpu=self._has_gpu)
        elif is_retry or unit.steps != self._steps:
            self._worker.store.catch_up()
        self._steps = unit.steps
        return self._worker

    def _shift(self, worker: Worker, unit: Unit, tell: Callable[[Glance], None]) -> Done:
        ledger, told_at = Ledger(worker.plan), time.monotonic()
        group = [ledger.accounts[id].step for id in unit.steps]

        def progress(_: Account) -> None:
            nonlocal told_at
            if time.monotonic() - told_at > GLANCE_SECONDS:
                told_at = time.monotonic()
                tell(Glance(unit.name, {id: ledger.accounts[id].in_brief() for id in unit.steps}))

        worker.hold_only(group)
        passed = Shift(worker, group, ledger, progress).work(unit.waiting)
        worker.hand_in(ledger)
        return Done(unit.name, passed, ledger.entries())
