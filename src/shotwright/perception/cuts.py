"""Hard cuts: a picture changes more than its neighbours do, in a way that motion and light can't explain."""

import numpy as np

from shotwright.perception.reel import Reel, Span

NEIGHBOUR_SECONDS = 0.26  # reaches past the repeated frames of animation and pulldown
MIN_STEP = 2.5  # levels of 255
MIN_STEP_RATIO = 1.2  # against its neighbours'
MIN_MISMATCH = 0.3
MIN_RISE = 0.15  # of the mismatch, over its neighbours'
SURE_RISE = 0.4
MIN_SURPRISE = 4.0  # for a lesser rise: the step's ratio to its neighbours', times the mismatch's
LONE_MISMATCH = 0.3  # what motion may leave when frames are too far apart to have neighbours
CALM_SECONDS = 0.09
CALM_SHARE = 0.35  # of a step
UNRELATED = 0.9  # mismatch
FLASH_SECONDS = 0.22  # a change that is undone this soon is a flash
WHITEOUT_SECONDS = 0.7  # or this soon, if it leaves nothing to see
UNDONE_SHARE = 0.6  # of a change may be left by motion meanwhile
MIN_RELIT_SHARE = 0.4  # of a step, made by brightness alone
MIN_RELIT_LIKENESS = 0.8
MIN_CARD_STEP = 20.0
PLAIN_LEVELS, PLAIN_SHARE = 2, 0.7  # a card's ground is this close to one colour over this much of it


def find_cuts(reel: Reel) -> list[Span]:
    return [
        (n - 1, n)
        for n in np.flatnonzero(reel.steps >= MIN_STEP).tolist()
        if _is_new_card(reel, n)
        or ((_stands_out(reel, n) or _is_montage(reel, n)) and not _is_relit(reel, n) and not _is_flash(reel, n))
    ]


def _stands_out(reel: Reel, n: int) -> bool:
    # Near either end of the reel, one side makes up for the other.
    shortfall = max(NEIGHBOUR_SECONDS - min(reel.duration(0, n), reel.duration(n, -1)), 0)
    neighbours = [m for m in reel.around(n, NEIGHBOUR_SECONDS + shortfall) if m not in (0, n)]
    # The busiest is left out: it may be the cut that ends a very short shot.
    rivals = sorted(neighbours, key=lambda m: reel.steps[m])[-3:-1]
    usual_step = max(reel.steps[rivals], default=0.0)
    if reel.steps[n] < MIN_STEP_RATIO * usual_step or (mismatch := reel.mismatch(n - 1, n)) < MIN_MISMATCH:
        return False
    usual = max((reel.mismatch(m - 1, m) for m in rivals), default=LONE_MISMATCH)
    surprising = reel.steps[n] * mismatch >= MIN_SURPRISE * usual_step * usual
    return mismatch - usual >= (MIN_RISE if surprising else SURE_RISE)


def _is_new_card(reel: Reel, n: int) -> bool:
    """Plain grounds have no detail to tell them apart, so there a sudden and lasting change of colour is the cut."""
    if reel.steps[n] < MIN_CARD_STEP:
        return False
    nearby = [m for m in reel.around(n, FLASH_SECONDS) if m != n]
    if max(reel.steps[nearby], default=0) > CALM_SHARE * reel.steps[n]:
        return False
    pair = reel.pictures[n - 1 : n + 1]
    grounds = np.median(pair, axis=(2, 3), keepdims=True)
    plain = (np.abs(pair - grounds).max(axis=1) <= PLAIN_LEVELS).mean(axis=(1, 2)).min() >= PLAIN_SHARE
    return bool(plain and np.abs(grounds[0] - grounds[1]).sum() >= MIN_CARD_STEP)


def _is_montage(reel: Reel, n: int) -> bool:
    """Among very short shots the neighbours are cuts too, so unrelated pictures need only a moment's calm."""
    nearest = [m for m in reel.around(n, CALM_SECONDS) if m != n]
    calm = len(nearest) > 2 and reel.steps[nearest].max() <= CALM_SHARE * reel.steps[n]
    return bool(calm) and reel.mismatch(n - 1, n) >= UNRELATED


def _is_relit(reel: Reel, n: int) -> bool:
    """Whether the brighter picture is the darker one through some tone curve, however much that clips."""
    dark, bright = sorted((luma.ravel() for luma in reel.pictures[n - 1 : n + 1, 0]), key=np.mean)
    if bright.mean() - dark.mean() < MIN_RELIT_SHARE * reel.steps[n] or reel.blank[n - 1 : n + 1].any():
        return False
    return np.corrcoef(bright[dark.argsort()], np.sort(bright))[0, 1] >= MIN_RELIT_LIKENESS


def _is_flash(reel: Reel, n: int) -> bool:
    """Whether the picture after a change was seen shortly before it, or the one before it soon comes back."""
    earlier = reel.around(n, WHITEOUT_SECONDS if reel.is_white(n - 1) else FLASH_SECONDS).start
    later = reel.around(n - 1, WHITEOUT_SECONDS if reel.is_white(n) else FLASH_SECONDS).stop
    pairs = [(a, n) for a in range(earlier, n - 1)] + [(n - 1, b) for b in range(n + 1, later)]
    mismatch = reel.mismatch(n - 1, n)
    return any(
        reel.change(a, b) < UNDONE_SHARE * reel.steps[n] and reel.mismatch(a, b) < UNDONE_SHARE * mismatch
        for a, b in pairs
    )
