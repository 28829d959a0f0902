"""What a worker has in hand, written down, so that whoever takes its unit next knows what killed it.

Each try at a unit has a file, whose head names the step and the source in hand. Python's fault handler adds a trace on
a crash, and on a hang, after which it ends the process. It needs no interpreter lock, so it works in a stuck decoder.
"""

import faulthandler
import mmap
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from typing import BinaryIO

from shotwright.errors import Stopped
from shotwright.tally import tally

MAX_FAULTS = 2
MAX_KILLS = 5  # these leave no trace, and may be the machine's doing as well as the file's
HEAD_BYTES = 2048
# A place is a step's id, a tab and a source; or only a tab, and words for the user.
IDLE = b"\tBetween items"


class Trail:
    """This one keeps none, for work in the run's own process."""

    def begin(self, step_id: str, source: str) -> str | None:
        """Why this source must not be tried at this step again, if so."""
        return None

    def beat(self) -> None:
        """A sign of life from within a long item."""

    @contextmanager
    def loading(self, model: str) -> Iterator[None]:
        yield

    def die(self, reason: str) -> None:
        """Make way for a fresh process, if anyone would start one."""


NO_TRAIL = Trail()


class _WrittenTrail(Trail):
    def __init__(self, file: BinaryIO, head: mmap.mmap, verdicts: dict[bytes, str]) -> None:
        self._file, self._head, self._verdicts = file, head, verdicts
        self._place, self._beats, self._is_loading = IDLE, 0, False

    def begin(self, step_id: str, source: str) -> str | None:
        place = _place(step_id, source)
        if not (verdict := self._verdicts.get(place)):
            self.mark(place)
        return verdict

    def mark(self, place: bytes) -> None:
        """In mapped memory, which costs no system call and outlives the process."""
        self._beats, self._place = self._beats + 1, place
        self._head[: len(place) + 1] = place + b"\0"

    def beat(self) -> None:
        self._beats += 1

    @contextmanager
    def loading(self, model: str) -> Iterator[None]:
        """No file is to blame meanwhile, and a download may take any time."""
        place, was_loading, self._is_loading = self._place, self._is_loading, True
        self.mark(_place("", f"While loading {model}"))
        try:
            yield
        finally:
            self._is_loading = was_loading
            self.mark(place)

    def die(self, reason: str) -> None:
        self._file.write(f"Fatal Python error: {reason.splitlines()[0]}\n".encode())
        os._exit(1)

    def watch(self, timeout_seconds: float, over: threading.Event) -> None:
        """Put off the end for as long as there are signs of life."""
        seen = None
        while True:
            if (signs := (self._beats, tuple(tally.values()))) != seen or self._is_loading:
                faulthandler.dump_traceback_later(timeout_seconds, exit=True, file=self._file)
            seen = signs
            if over.wait(timeout_seconds / 10):
                faulthandler.cancel_dump_traceback_later()
                return


def _place(step_id: str, source: str) -> bytes:
    return f"{step_id}\t{source}".encode(errors="backslashreplace")[: HEAD_BYTES - 1]


def trails_of(folder: Path, unit: str) -> list[Path]:
    return list(takewhile(Path.exists, (folder / f"{unit}.{number}" for number in count())))


@contextmanager
def leaving_trail(folder: Path, unit: str, timeout_seconds: float) -> Iterator[tuple[Trail, int]]:
    """A trail for one more try at the unit, and how many came before it."""
    earlier = trails_of(folder, unit)
    verdicts, path = (
        _verdicts([path.read_bytes() for path in earlier], timeout_seconds),
        folder / f"{unit}.{len(earlier)}",
    )
    path.write_bytes(IDLE.ljust(HEAD_BYTES, b"\0"))
    with path.open("a+b", buffering=0) as file, mmap.mmap(file.fileno(), HEAD_BYTES) as head:
        trail, over = _WrittenTrail(file, head, verdicts), threading.Event()
        watcher = threading.Thread(target=trail.watch, args=(timeout_seconds, over), daemon=True)
        faulthandler.enable(file)
        watcher.start()
        try:
            yield trail, len(earlier)
            trail.mark(IDLE)  # the unit is done again if its result is lost, which is no file's fault
        finally:
            over.set()
            watcher.join()
            faulthandler.disable()


def _verdicts(trails: list[bytes], timeout_seconds: float) -> dict[bytes, str]:
    faults: dict[bytes, list[str | None]] = defaultdict(list)
    for trail in trails:
        place, trace = trail[:HEAD_BYTES].partition(b"\0")[0] or IDLE, trail[HEAD_BYTES:].decode(errors="replace")
        crash = re.search(r"^(?:Fatal Python error|Windows fatal exception): (.*)", trace, re.MULTILINE)
        hang = f"hung for {timeout_seconds:g} s (--timeout)" if trace.startswith("Timeout") else None
        faults[place].append(f"crashed ({crash[1]})" if crash else hang)
    verdicts = {}
    for place, own in faults.items():
        if len(traced := list(filter(None, own))) >= MAX_FAULTS:
            verdicts[place] = f"a worker {traced[-1]}, {len(traced)} times"
        elif len(own) >= MAX_KILLS:
            verdicts[place] = f"a worker was killed {len(own)} times, perhaps for lack of memory"
        if place in verdicts and place.startswith(b"\t"):
            raise Stopped(f"{place[1:].decode(errors='replace')}, {verdicts[place]}.")
    return verdicts
