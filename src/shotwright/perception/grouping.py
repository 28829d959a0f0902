"""Grouping sightings into individuals by their looks, when some are known to be different."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from shotwright.media.arrays import Floats

NEARBY = 48  # each is compared with so many before it, which are mostly of its own scene
NEIGHBOURS = 8  # and with so many from anywhere, that an index proposes
SLACK = 0.045  # by which two groups may on average be less alike than the pair that links them


def group_looks(looks: Sequence[Floats], places: Sequence[Hashable], min_likeness: float) -> list[list[int]]:
    """Groups of numbers, in order. Two sightings from one place, such as a frame, never share a group.

    The likest pair is joined first. The groups' average must agree, or a chain of lookalikes would join everyone.
    """
    group_of = list(range(len(looks)))
    members = {number: [number] for number in group_of}
    taken = {number: {place} for number, place in enumerate(places)}
    sums = dict(enumerate(looks))
    for _, *pair in sorted(set(_links(looks, min_likeness)), key=lambda link: (-link[0], link[1:])):
        small, large = sorted((group_of[number] for number in pair), key=lambda group: len(members[group]))
        if not taken[small].isdisjoint(taken[large]):
            continue
        if sums[small] @ sums[large] < (min_likeness - SLACK) * len(members[small]) * len(members[large]):
            continue
        for number in members[small]:
            group_of[number] = large
        members[large] += members.pop(small)
        taken[large] |= taken.pop(small)
        sums[large] = sums[large] + sums.pop(small)
    return sorted(map(sorted, members.values()))


def _links(looks: Sequence[Floats], min_likeness: float) -> Iterator[tuple[float, int, int]]:
    """A bounded number for each look, so that a film's cost grows with its length and not with its square."""
    if len(looks) < 2:
        return
    vectors = np.stack(looks)
    for number, proposed in enumerate(_proposals(vectors)):
        others = sorted({*range(max(0, number - NEARBY), number), *proposed} - {number})
        for other, likeness in zip(others, (vectors[others] @ vectors[number]).tolist(), strict=True):
            if likeness >= min_likeness:
                yield round(likeness, 5), min(number, other), max(number, other)


def _proposals(vectors: Floats) -> list[list[int]]:
    if len(vectors) <= NEARBY:
        return [[] for _ in vectors]
    from usearch.index import Index

    index = Index(ndim=vectors.shape[1], metric="cos", dtype="f32", expansion_add=48, expansion_search=32)
    # With more threads the graph, and so the answer, would differ from run to run.
    index.add(np.arange(len(vectors)), vectors, threads=1)
    return [index.search(vector, NEIGHBOURS + 1, threads=1).keys.tolist() for vector in vectors]
