"""The training loop. All chance comes from the seed, the step and an example's place in its batch.

So a resumed run is the run that was stopped, and any number of processes train the same model.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random

import torch
from diffusers.models.attention_dispatch import attention_backend

from shotwright.errors import Stopped
from shotwright.files import write_text
from shotwright.goku_edit.learner import Learner
from shotwright.goku_edit.loss import Batch, losses_of
from shotwright.goku_edit.options import uneven_batch
from shotwright.goku_edit.workspace import LOSSES_FILE, STATES_FOLDER, History
from shotwright.progress import report

Batches = Callable[[int, int], Batch]  # for a step, and one of its passes


def train(
    learner: Learner, batches: Batches, folder: Path, after_saving: Callable[[History], None] = lambda history: None
) -> History:
    """It goes on from the folder's last state. `after_saving` is called for that one too, in case it was cut short."""
    recipe, states = learner.recipe, folder / STATES_FOLDER
    if problem := uneven_batch(recipe.batch_size, recipe.pass_size, learner.team.num_processes):
        raise ValueError(problem)
    if history := _resume(learner, states):
        after_saving(history)
    for step in range(len(history), recipe.steps):
        with attention_backend(recipe.attention):
            history.append(_take_step(learner, batches, step))
        if len(history) % recipe.save_every == 0 or len(history) == recipe.steps:
            _save(learner, states, history)
            after_saving(history)
        report(len(history), recipe.steps, f"loss {sum(history[-1].values()):.4f}")
    return history


def _take_step(learner: Learner, batches: Batches, step: int) -> dict[str, float]:
    recipe, team = learner.recipe, learner.team
    numbers, found = range(team.process_index, recipe.passes, team.num_processes), []
    for number in numbers:
        places = range(number * recipe.pass_size, (number + 1) * recipe.pass_size)
        chances = [torch.Generator().manual_seed(Random(f"{recipe.seed} {step} {n}").getrandbits(63)) for n in places]
        with learner.gathering(number == numbers[-1]):
            with learner.precision():
                losses = losses_of(learner.network, batches(step, number).to(team.device), recipe.objective, chances)
            shares = torch.stack(list(losses.values())) / len(numbers)
            shares.sum().backward()
        found.append(shares.detach())
    if not learner.update(step):
        raise Stopped(f"the gradients of step {step + 1} are not numbers; train with a lower learning rate")
    return dict(zip(losses, team.reduce(sum(found), "mean").tolist(), strict=True))


def _resume(learner: Learner, states: Path) -> History:
    if not (last := max(states.glob(f"*/{LOSSES_FILE}"), default=None)):
        return []
    learner.load_state(last.parent)
    return json.loads(last.read_bytes())


def _save(learner: Learner, states: Path, history: History) -> None:
    """A state counts once its losses are written, and only then do the others go."""
    state = states / f"{len(history):09}"
    learner.save_state(state)
    if learner.team.is_main_process:
        write_text(state / LOSSES_FILE, json.dumps(history))
        for other in set(states.iterdir()) - {state}:
            shutil.rmtree(other)
    learner.team.wait_for_everyone()
