"""Who is at work in an output folder: one whole run, or any number of shards.

Each holds a lock, which its machine lets go of if it dies. Locks are taken and tested behind one gate.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from shotwright.errors import Refused
from shotwright.local_paths import RUNS_FOLDER

LOCK_FILE = ".shotwright.lock"
WHOLE = "run"  # its name, where a shard's is its number
GATE_SECONDS = 300


@contextmanager
def present_in(folder: Path, name: str = WHOLE) -> Iterator[None]:
    lock = _lock(folder, name)
    try:
        with gate(folder):
            if others := [n for n in (_names(folder) if name == WHOLE else (WHOLE, name)) if _is_held(folder, n)]:
                who = "Another run" if others[0] == WHOLE else f"Another run ({others[0]})"
                raise Refused(f'{who} is writing to "{folder}".')
            lock.acquire()
    except Timeout:
        raise Refused(f'Another run is writing to "{folder}".') from None
    except NotImplementedError:
        raise Refused(f'"{folder}" is on a file system without locks. Mount it with flock, or use another.') from None
    except OSError as error:
        raise Refused(f'"{folder}" can\'t be written to: {error.strerror}.') from error
    try:
        yield
    finally:
        lock.release()


def at_work(folder: Path) -> set[str]:
    with gate(folder):
        return {name for name in _names(folder) if _is_held(folder, name)}


def _names(folder: Path) -> list[str]:
    return [WHOLE, *sorted(path.stem for path in (folder / RUNS_FOLDER).glob("shard-*.lock"))]


def gate(folder: Path) -> FileLock:
    (folder / RUNS_FOLDER).mkdir(parents=True, exist_ok=True)
    return FileLock(folder / RUNS_FOLDER / "gate.lock", timeout=GATE_SECONDS)


def _lock(folder: Path, name: str) -> FileLock:
    return FileLock(folder / LOCK_FILE if name == WHOLE else folder / RUNS_FOLDER / f"{name}.lock", blocking=False)


def _is_held(folder: Path, name: str) -> bool:
    try:
        with _lock(folder, name):
            return False
    except Timeout:
        return True
