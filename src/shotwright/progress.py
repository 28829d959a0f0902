"""How long work on one item says how far it is. Whoever listens may raise there, to cancel it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from shotwright.ambient import Ambient


@dataclass(frozen=True)
class Headway:
    done: int
    total: int
    note: str = ""


Listener = Callable[[Headway], None]

_listener = Ambient[Listener](lambda headway: None)
listening = _listener.being


def report(done: int, total: int, note: str = "") -> None:
    _listener.get()(Headway(done, total, note))


@contextmanager
def as_part(number: int, count: int) -> Iterator[None]:
    """What is reported inside is of one among so many like parts."""
    outer = _listener.get()
    with listening(lambda own: outer(Headway(number * own.total + own.done, count * own.total, own.note))):
        yield
