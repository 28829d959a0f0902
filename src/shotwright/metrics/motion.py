"""How much a clip moves, with the camera told apart from what it films."""

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats
from shotwright.media.flow import dense_flow, to_grey
from shotwright.media.footage import Footage
from shotwright.perception.motion import SHORT_SIDE, camera_flow, speed_of

SCORES = ("motion", "camera_motion", "subject_motion", "shake")
STEP = 2  # flow is smooth, so every other pixel tells as much


@cached(id="measure-motion", version=1)
def measure_motion(footage: Footage) -> dict[str, float]:
    """Speeds in per cent of the picture's diagonal a second, each the mean of five moments.

    motion: what the fastest twentieth of the picture reaches.
    camera_motion: the mean of the motion that most of the picture shares.
    subject_motion: what the fastest fiftieth reaches once that is taken out.
    shake: how much of the camera's motion is undone a twelfth of a second later.
    """
    bursts = footage.bursts()
    if not bursts:
        return dict.fromkeys(SCORES, 0.0)  # one or two frames are a still
    small, numbers = footage.shrunk(SHORT_SIDE), footage.numbers
    greys = iter(map(to_grey, small.pick([offset for burst in bursts for offset in burst])))
    rows = []
    for burst in bursts:
        before, middle, after = (next(greys) for _ in burst)
        times = [footage.index.seconds_at(numbers[offset]) for offset in burst]
        gaps = np.diff(times).clip(1e-3).tolist()
        pairs = zip(((before, middle), (middle, after)), gaps, strict=True)
        rows.append(_speeds(*(dense_flow(*pair)[::STEP, ::STEP] / gap for pair, gap in pairs)))
    return dict(zip(SCORES, (100 * np.mean(rows, axis=0) / np.hypot(*small.size)).tolist(), strict=True))


def _speeds(first: Floats, second: Floats) -> list[float]:
    flows = np.stack([first, second])
    cameras = np.stack([camera_flow(flow) for flow in flows])
    camera = float(speed_of(cameras).mean())
    return [
        float(np.percentile(speed_of(flows), 95, axis=(1, 2)).mean()),
        camera,
        float(np.percentile(speed_of(flows - cameras), 98, axis=(1, 2)).mean()),
        # Zero for any move that keeps its direction, however unevenly repeated frames make it go.
        max(0.0, camera - float(speed_of(cameras.mean(axis=0)).mean())),
    ]
