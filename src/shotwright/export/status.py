"""How a build stands. Each run and shard keeps a file up to date in the output folder, for any machine to read."""

import platform
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from shotwright.engine.executor import Executor
from shotwright.engine.failures import reason_for
from shotwright.engine.shares import Shard
from shotwright.errors import Refused, Stopped, Terminated
from shotwright.export.presence import WHOLE, at_work
from shotwright.files import write_text
from shotwright.local_paths import RUNS_FOLDER

EVERY_SECONDS = 3


class NodeStatus(BaseModel):
    title: str
    received: int
    finished: int
    out: int
    dropped: int
    seconds: float


class RunStatus(BaseModel):
    shard: Shard | None = None
    machine: str = platform.node()
    state: Literal["running", "finished", "stopped", "died"] = "running"
    reason: str = ""  # for stopping
    started: float
    updated: float = 0.0
    profile: str
    key: str = ""  # a shard's, which stands for its graph and inputs
    phase: int = 1
    phases: int = 1  # that shards work on
    failed: int = 0
    nodes: list[NodeStatus] = []

    @property
    def name(self) -> str:
        return str(self.shard or WHOLE)


class BuildStatus(BaseModel):
    next: Literal["wait", "shards", "merge", "run", "nothing"]
    runs: list[RunStatus]


@contextmanager
def reporting(folder: Path, status: RunStatus, executor: Executor) -> Iterator[None]:
    def write() -> None:
        status.updated, status.phase, status.phases = time.time(), executor.phase, executor.shared_phases
        status.nodes = [NodeStatus(title=account.step.title, **vars(account)) for account in executor.standing()]
        status.failed = sum(drop.status == "failed" for account in executor.accounts for drop in account.drops)
        with suppress(OSError):  # a full disk is for the work to report
            write_text(folder / RUNS_FOLDER / f"{status.name}.json", status.model_dump_json())

    write()
    try:
        with _repeating(write):
            yield
        status.state = "finished"
    except BaseException as error:
        status.state, status.reason = (
            "stopped",
            str(error) if isinstance(error, Stopped | Terminated) else reason_for(error),
        )
        raise
    finally:
        write()


@contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(EVERY_SECONDS):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def recorded_runs(folder: Path) -> list[RunStatus]:
    """The latest whole run, or else the shards of the latest array."""
    runs = []
    for path in (folder / RUNS_FOLDER).glob("*.json"):
        with suppress(OSError, ValidationError):
            runs.append(RunStatus.model_validate_json(path.read_bytes()))
    if not runs or not (shard := (latest := max(runs, key=lambda run: run.started)).shard):
        return [latest] if runs else []
    own = {run.shard.number: run for run in runs if run.shard and run.shard.count == shard.count}
    return [own[number] for number in sorted(own)]


def shards_profile(folder: Path) -> str | None:
    """What the shards of an unfinished build run with, and so what `auto` must mean on every other machine."""
    paths = sorted((folder / RUNS_FOLDER).glob("shard-*.json"))
    with suppress(OSError, ValidationError, IndexError):
        return RunStatus.model_validate_json(paths[0].read_bytes()).profile
    return None


def forget_shards(folder: Path) -> None:
    for path in (folder / RUNS_FOLDER).glob("shard-*"):
        path.unlink(missing_ok=True)


def read_status(folder: Path) -> BuildStatus:
    if not (folder / RUNS_FOLDER).is_dir():
        raise Refused(f'"{folder}" holds no record of a run.')
    try:
        alive = at_work(folder)
    except OSError:  # a folder that we may only read: the files must be taken at their word
        alive = {run.name for run in recorded_runs(folder) if run.state == "running"}
    runs = recorded_runs(folder)
    for run in (run for run in runs if run.state == "running" and run.name not in alive):
        run.state = "died"
    if alive or not runs:
        return BuildStatus(next="wait" if alive else "run", runs=runs)
    if not (shard := runs[0].shard):
        return BuildStatus(next="nothing" if runs[0].state == "finished" else "run", runs=runs)
    through = [run for run in runs if (run.state, run.phase, run.key) == ("finished", run.phases, runs[0].key)]
    return BuildStatus(next="merge" if len(through) == shard.count else "shards", runs=runs)
