"""Finding clips that another source already gave."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shotwright.gauges import gauge
from shotwright.media.arrays import Floats

NEIGHBOURS = 4


def find_duplicates(
    vectors: Sequence[Floats], sources: Sequence[str], max_similarity: float
) -> dict[int, tuple[int, float]]:
    """For each duplicate, the kept clip of an earlier source that it repeats, and their similarity.

    Each source is looked up in a graph index of the clips kept so far, and then added to it. So clips of
    one source are never compared: a film may rightly return to a set-up.
    """
    from usearch.index import Index

    by_source = defaultdict(list)
    for clip, source in enumerate(sources):
        by_source[source].append(clip)
    duplicates: dict[int, tuple[int, float]] = {}
    if len(by_source) < 2:
        return duplicates
    # The index only proposes, so a byte for each number will do.
    index = Index(ndim=len(vectors[0]), metric="cos", dtype="i8", expansion_add=64, expansion_search=64)
    for clips in by_source.values():
        for clip in clips if len(index) else ():
            near = index.search(_as_bytes(vectors[clip]), NEIGHBOURS, threads=1).keys.tolist()
            similarity, original = max((float(vectors[clip] @ vectors[other]), -other) for other in near)
            gauge(str(clip), "similarity", similarity, high=max_similarity)
            if min(similarity, 1) > max_similarity:  # rounding can take a copy past 1
                duplicates[clip] = -original, similarity
        if kept := [clip for clip in clips if clip not in duplicates]:
            # With more threads the graph, and so the answer, would differ from run to run.
            index.add(np.array(kept), np.stack([_as_bytes(vectors[clip]) for clip in kept]), threads=1)
    return duplicates


def _as_bytes(vector: Floats) -> np.ndarray:
    return np.round(vector * (127 / np.abs(vector).max())).astype(np.int8)
