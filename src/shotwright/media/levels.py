"""Soft thresholds on pixel values."""

from typing import cast

import numpy as np

from shotwright.media.arrays import Floats


def ramp(values: Floats, low: float, high: float) -> Floats:
    """0 up to `low`, 1 from `high` on, and straight between. They may be the other way round."""
    return np.clip((values - np.float32(low)) / np.float32(high - low), 0, 1)


def rise(value: float, low: float, high: float) -> float:
    """`ramp`, of one number."""
    return float(ramp(cast(Floats, np.array(value)), low, high))
