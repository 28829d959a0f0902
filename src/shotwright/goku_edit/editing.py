"""A clip of any size, length and rate through Goku-Edit."""

from collections.abc import Iterator, Sequence

import numpy as np

from shotwright.goku_edit.masks import enlarge_mask
from shotwright.goku_edit.options import MASK, VIDEO, Sampling
from shotwright.media.arrays import Frames, Image, Mask
from shotwright.media.picture import Size
from shotwright.models.generators.pictures import match_opening, resize
from shotwright.models.generators.retiming import fill_between
from shotwright.models.generators.windows import Indices, make_in_windows
from shotwright.models.roles import EditNetwork, VideoCoder
from shotwright.records import Inputs, Layout


def edit_windows(
    layout: Layout,
    inputs: Sequence[Inputs],
    size: Size,
    mask_scale: int,
    sampling: Sampling,
    seed: int,
    network: EditNetwork,
    coder: VideoCoder,
) -> tuple[Iterator[Image], Iterator[Mask] | None]:
    """Every frame of the clip at this size, and the predicted masks if the model has that branch."""
    picks, windows, waiting = np.array(layout.picks), [range(*ends) for ends in layout.windows], enumerate(inputs)
    small_masks: list[Frames] = []

    def make(indices: Indices, known: Frames) -> Frames:
        number, own = next(waiting)
        latents = network.denoise(own, sampling, seed + number, coder.encode(known) if len(known) else None)
        if MASK in latents:
            small_masks.append(coder.decode(latents[MASK]))
        made = coder.decode(latents[VIDEO])
        return match_opening(made, known) if len(known) else made

    frames = (resize(frame, size) for frame in fill_between(make_in_windows(len(picks), windows, make), picks))
    if not small_masks:
        return frames, None
    small = fill_between(make_in_windows(len(picks), windows, lambda *_: small_masks.pop(0)), picks)
    return frames, (resize(grey, size) > 127 for grey in enlarge_mask(small, mask_scale, layout.size))
