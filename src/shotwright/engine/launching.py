"""Starting a worker's process. Importing this is quick, so that one can start while the run is still being prepared."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import PIPE, Popen

COMMAND = [sys.executable, "-P", "-m", "shotwright.engine.child"]

_early: list[Popen[bytes]] = []


def launch(variables: dict[str, str]) -> Popen[bytes]:
    """variables: How its environment differs from ours."""
    if _early and not variables:
        return _early.pop()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    return Popen(COMMAND, stdin=PIPE, stdout=PIPE, env=environment)


@contextmanager
def one_launched_early() -> Iterator[None]:
    """It imports Shotwright while this process does, which is most of the time that a finished run takes."""
    _early.append(launch({}))
    try:
        yield
    finally:
        while _early:
            with _early.pop() as unused:
                unused.kill()
