"""Measuring masks."""

import numpy as np

from shotwright.media.arrays import Box, Mask


def mask_box(mask: Mask) -> Box | None:
    """The smallest box around a mask, right and bottom exclusive; None for an empty mask."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return None
    return float(columns[0]), float(rows[0]), float(columns[-1] + 1), float(rows[-1] + 1)


def mask_iou(a: Mask, b: Mask) -> float:
    """Intersection over union. Two empty masks agree, so they score 1."""
    union = np.count_nonzero(a | b)
    return float(np.count_nonzero(a & b) / union) if union else 1.0
