"""Which examples make up each step, and reading them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle, islice
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from shotwright.goku_edit.encoding import TEXT, read_arrays
from shotwright.goku_edit.loss import Batch
from shotwright.goku_edit.model import Conditions
from shotwright.goku_edit.options import MASK, VIDEO, Recipe
from shotwright.records import Bucket, Example, Inputs


class Schedule:
    """An epoch shows every example. A pass is of one bucket, and so is a step, but for those between two buckets.

    Processes then seldom wait for each other, and a rare size is not repeated to fill a step of its own.
    """

    def __init__(self, examples: Sequence[Example], recipe: Recipe) -> None:
        self._recipe = recipe
        self._buckets: dict[Bucket, list[Example]] = defaultdict(list)
        for example in sorted(examples, key=lambda example: (example.bucket, example.key)):
            self._buckets[example.bucket].append(example)
        self._epoch = lru_cache(maxsize=1)(self._draw_epoch)
        self._epoch_steps = len(self._epoch(0))

    def examples_at(self, step: int, number: int) -> list[Example]:
        """Of one of a step's passes."""
        epoch, place = divmod(step, self._epoch_steps)
        return self._epoch(epoch)[place][number]

    def _draw_epoch(self, epoch: int) -> list[list[list[Example]]]:
        recipe, chance = self._recipe, Random(f"{self._recipe.seed} epoch {epoch}")
        buckets = [chance.sample(own, len(own)) for own in self._buckets.values()]
        chance.shuffle(buckets)
        steps = _in_groups([group for own in buckets for group in _in_groups(own, recipe.pass_size)], recipe.passes)
        return chance.sample(steps, len(steps))


def _in_groups[T](items: list[T], size: int) -> list[list[T]]:
    """The last is filled up from the start."""
    endless = cycle(items)
    return [list(islice(endless, size)) for _ in range(0, len(items), size)]


def read_inputs(inputs: Sequence[Inputs]) -> Batch:
    """With no targets."""
    source = {branch: _read([each.source for each in inputs], branch) for branch in (VIDEO, MASK)}
    references = [each.reference for each in inputs if each.reference]
    conditions = Conditions(source, _read(references, VIDEO) if references else None)
    return Batch({}, conditions, _read([e.text for e in inputs], TEXT), _read([e.no_text for e in inputs], TEXT))


def read_examples(examples: Sequence[Example], has_mask_branch: bool) -> Batch:
    batch = read_inputs([example.inputs for example in examples])
    batch.targets[VIDEO] = _read([example.target for example in examples], VIDEO)
    if has_mask_branch:
        batch.targets[MASK] = _read([example.mask for example in examples], MASK)
    return batch


def _read(files: Sequence[Path], name: str) -> Tensor:
    return torch.from_numpy(read_arrays(files, name))
