"""A crew of processes on this machine."""

from __future__ import annotations

import os
import pickle
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from shotwright.engine.crew import THREAD_VARIABLES, usable_cores
from shotwright.engine.gpus import Gpus, find_gpus, local_models, workers_per_gpu
from shotwright.engine.launching import launch
from shotwright.engine.trail import trails_of
from shotwright.engine.units import Brief, Done, Glance, Unit
from shotwright.errors import Stopped
from shotwright.graph.plan import Plan, Step

MAX_FAILED_STARTS = 10


class Processes:
    def __init__(self, count: int) -> None:
        self._count = count
        self._children: dict[int, _Child] = {}

    @cached_property
    def _gpus(self) -> Gpus:
        return find_gpus()

    def regroup(self, plan: Plan, group: list[Step]) -> list[list[Step]]:
        return [group]

    def size_for(self, plan: Plan, group: list[Step]) -> int:
        """No more than the GPUs have room for."""
        if not (self._gpus.ids and (models := local_models(plan, group))):
            return self._count
        return min(self._count, len(self._gpus.ids) * workers_per_gpu(models, self._gpus.gigabytes))

    def work(self, brief: Brief, group: list[Step], units: list[Unit]) -> Iterator[Done | Glance]:
        size, left = min(self.size_for(brief.plan, group), len(units)), len(units)
        if self._gpus.ids:  # a worker that waits would keep the last group's models on its GPU
            self._end(from_number=size)
        pending, events = deque(units), SimpleQueue[bytes]()
        units.clear()
        threads = [Thread(target=self._child(n).serve, args=(brief, pending, events), daemon=True) for n in range(size)]
        for thread in threads:
            thread.start()
        while left:
            # Unpacked here, while the worker is already on its next unit.
            if isinstance(event := pickle.loads(events.get()), Exception):
                raise event
            left -= isinstance(event, Done)
            yield event
        for thread in threads:
            thread.join()

    def rest(self) -> None:
        self._end(from_number=0)

    def _end(self, from_number: int) -> None:
        for number in [number for number in self._children if number >= from_number]:
            self._children.pop(number).end()

    def _child(self, number: int) -> _Child:
        if number not in self._children:
            variables = self._share_of(number) if self._count > 1 else {}
            self._children[number] = _Child(variables, has_gpu=bool(self._gpus.ids))
        return self._children[number]

    def _share_of(self, number: int) -> dict[str, str]:
        """The variables that give a worker its cores and GPUs. A user's own count of threads stands."""
        threads = str(max(1, usable_cores() // self._count))
        variables = {name: os.environ.get(name, threads) for name in THREAD_VARIABLES}
        if ids := self._gpus.ids:
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(ids[number :: self._count] or [ids[number % len(ids)]])
        return variables


class _Child:
    """A fresh interpreter, since a fork is not safe and `multiprocessing` would run the user's script again."""

    def __init__(self, variables: dict[str, str], has_gpu: bool) -> None:
        self._variables, self._has_gpu = variables, has_gpu
        self._process: Any = None
        self._is_ended, self._starting = False, Lock()

    def serve(self, brief: Brief, pending: deque[Unit], events: SimpleQueue[bytes]) -> None:
        """A unit is given to one process after another until one lives through it. Its trails make sure of that."""
        try:
            while unit := _take(pending):
                deaths = 0
                while not self._lives_through(brief, unit, events):
                    self._bury()
                    if (deaths := deaths + 1) >= MAX_FAILED_STARTS + len(trails_of(brief.trails, unit.name)):
                        raise Stopped("Workers die before they start. With --workers 0 the run does the work itself.")
        except Exception as error:
            events.put(pickle.dumps(Stopped(str(error))))

    def _lives_through(self, brief: Brief, unit: Unit, events: SimpleQueue[bytes]) -> bool:
        with self._starting:
            if self._is_ended:
                raise Stopped("the run has ended")
            messages = [unit] if self._process else [(brief, self._has_gpu), unit]
            self._process = self._process or launch(self._variables)
            process: Any = self._process
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            process.stdin.write(b"".join(map(pickle.dumps, messages)))
            process.stdin.flush()
            while True:
                is_last, reply = pickle.load(process.stdout)
                events.put(reply)
                if is_last:
                    return True
        return False

    def _bury(self) -> None:
        with self._starting:
            process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:  # which closes its pipes and waits
                pass

    def end(self) -> None:
        """At once: whatever it has finished is in the store."""
        self._is_ended = True
        self._bury()


def _take(pending: deque[Unit]) -> Unit | None:
    with suppress(IndexError):
        return pending.popleft()
    return None
