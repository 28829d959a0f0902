"""Arrays that can be stored: half precision in base64 is an eighth the size of numbers written out."""

from base64 import b64decode, b64encode
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from shotwright.media.arrays import Floats


def _pack(vectors: Floats) -> list[str]:
    return [b64encode(vector.astype("<f2").tobytes()).decode() for vector in vectors]


def _unpack(texts: list[str]) -> Floats:
    return np.stack([np.frombuffer(b64decode(text), "<f2") for text in texts]).astype(np.float32)


Vectors = Annotated[Floats, PlainValidator(_unpack), PlainSerializer(_pack)]  # (count, dimension)


def unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
