"""Frame rates, from when a run of frames starts and ends."""

from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]  # in seconds from the first frame: each frame's start, then the end of the last

NTSC_RATES = [Fraction(n * 1000, 1001) for n in (24, 30, 60)]
USUAL_RATES = [Fraction(n) for n in (24, 25, 30, 48, 50, 60)] + NTSC_RATES
FASTEST_RATE = 60


@lru_cache(maxsize=4096)
def average_rate(count: int, seconds: float, stated: Fraction) -> Fraction:
    """The constant rate at which these frames keep their real duration: the file's stated one, if that fits."""
    for rate in (stated, min(USUAL_RATES, key=lambda rate: abs(count / rate - seconds))):
        if abs(count / rate - seconds) < 0.002:  # Matroska rounds times to milliseconds
            return rate
    return Fraction(count / seconds).limit_denominator(1001) or Fraction(1, round(seconds / count))


def named_rate(fps: float) -> Fraction:
    """What people mean by a number: 23.976 and 23.98 are 24000/1001."""
    return next(
        (rate for rate in NTSC_RATES if abs(rate - fps) < 0.006), Fraction(max(fps, 1e-3)).limit_denominator(1001)
    )


def is_steady(times: Times) -> bool:
    """Whether, played at their average rate, no frame would be more than half a frame out."""
    even = np.linspace(0, times[-1], len(times))
    return bool(np.abs(times - even).max() <= even[1] / 2 + 1e-6)


def quick_rate(times: Times, stated: Fraction) -> Fraction:
    """The rate of the quick stretches of an unsteady run, at which next to no frame is lost."""
    fps = min(1 / np.quantile(np.diff(times), 0.2, method="lower"), FASTEST_RATE)
    usual = min(USUAL_RATES, key=lambda rate: abs(rate - fps))
    return next((rate for rate in (stated, usual) if abs(rate - fps) < 0.03 * fps), Fraction(max(1, round(fps))))


def showing(times: Times, rate: Fraction, count: int) -> list[int]:
    """Which frame each of `count` frames at a new rate takes."""
    # Looking a little late keeps jitter from dropping one frame and doubling the next.
    late = 0.499 * min(1 / float(rate), float(np.median(np.diff(times))))
    return (np.searchsorted(times[:-1], np.arange(count) / float(rate) + late, side="right") - 1).tolist()
