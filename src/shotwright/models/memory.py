"""Going on when memory runs out. Importing this loads no model library."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from shotwright.media.arrays import Floats


def is_out_of_memory(error: BaseException) -> bool:
    # On a CPU and on Apple's GPUs, torch raises a plain RuntimeError.
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and any(w in str(error) for w in ("out of memory", "can't allocate memory"))
    )


def halving[T](method: Callable[[Any, Sequence[T]], Floats]) -> Callable[[Any, Sequence[T]], Floats]:
    """For a model's method that gives a row for each item: a batch that does not fit is done in halves."""

    @wraps(method)
    def in_halves(model: Any, items: Sequence[T]) -> Floats:
        try:
            return method(model, items)
        except (MemoryError, RuntimeError) as error:
            if len(items) < 2 or not is_out_of_memory(error):
                raise
        middle = len(items) // 2
        return np.concatenate([in_halves(model, items[:middle]), in_halves(model, items[middle:])])

    return in_halves
