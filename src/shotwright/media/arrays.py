"""The array shapes that every stage speaks."""

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]  # (height, width, 3), RGB
Frames = NDArray[np.uint8]  # (time, height, width, 3), RGB
Mask = NDArray[np.bool_]  # (height, width)
Masks = NDArray[np.bool_]  # (time, height, width)
Floats = NDArray[np.float32]
Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels

Level = np.uint8 | np.float32  # of one pixel, for functions that give back the kind that they take
