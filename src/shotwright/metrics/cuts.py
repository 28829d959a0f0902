"""How far a video's cuts are from those that were asked for."""

from collections.abc import Sequence

import numpy as np

MAX_DEVIATION = 24.0  # frames: what a missing or an extra cut counts as, and the most that a misplaced one does


def cut_deviation(asked: Sequence[float], found: Sequence[float]) -> float:
    """The mean, in frames, over the pairing that makes it least."""
    from scipy.optimize import linear_sum_assignment

    if not (count := max(len(asked), len(found))):
        return 0.0
    costs = np.full((count, count), MAX_DEVIATION)
    costs[: len(asked), : len(found)] = np.abs(np.subtract.outer(asked, found)).clip(max=MAX_DEVIATION)
    return float(costs[linear_sum_assignment(costs)].mean())
