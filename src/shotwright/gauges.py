"""What filters measured and the limits that they held it to, for a host that draws them."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from shotwright.ambient import Ambient


class Reading(NamedTuple):
    item: str
    name: str
    value: float
    low: float
    high: float


_listener = Ambient[Callable[[Reading], None] | None](None)
reading_gauges = _listener.being


def gauge(item: str, name: str, value: float, low: float = -inf, high: float = inf) -> None:
    if listener := _listener.get():
        listener(Reading(item, name, value, low, high))
