"""Work that several passes of sampling would each do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Memory = dict[Any, Any]


@dataclass(frozen=True)
class Memories:
    """Dictionaries to pass again for as long as what each is named for stays the same. None remembers nothing."""

    video: Memory | None = None
    text: Memory | None = None
    step: Memory | None = None
    step_and_text: Memory | None = None


def remembered[T](memory: Memory | None, key: Any, make: Callable[[], T]) -> T:
    if memory is None:
        return make()
    if key not in memory:
        memory[key] = make()
    return memory[key]
