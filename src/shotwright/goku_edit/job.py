"""One whole training, from encoded pairs to checkpoints and sample videos."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import torch

from shotwright.files import replacing
from shotwright.goku_edit.batches import Schedule, read_examples
from shotwright.goku_edit.card import Card, GokuModel, Origin
from shotwright.goku_edit.encoding import read_arrays
from shotwright.goku_edit.learner import Learner
from shotwright.goku_edit.loss import Batch
from shotwright.goku_edit.masks import enlarge_mask
from shotwright.goku_edit.options import MASK, VIDEO, Recipe, Sampling
from shotwright.goku_edit.training import train
from shotwright.goku_edit.weights import check_fit, denoise, save_weights
from shotwright.goku_edit.workspace import STATES_FOLDER, History, Workspace
from shotwright.local_paths import save_model_paths
from shotwright.media.encode import CLIP_CRF, write_video
from shotwright.progress import listening, report
from shotwright.records import Example, Trained
from shotwright.team import join_team


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    model: GokuModel
    recipe: Recipe
    sampling: Sampling
    network: Any  # these three are `LazyModel`s, whose origins the card names
    coder: Any
    encoder: Any
    after_saving: Callable[[Trained], None]

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.recipe.in_bfloat16 else torch.float32

    # ComfyUI runs every node in inference mode, whose tensors can't be trained.
    @torch.inference_mode(False)
    @torch.enable_grad()
    def run(self) -> None:
        model, schedule = self.model, Schedule(self.workspace.examples, self.recipe)

        def batches(step: int, number: int) -> Batch:
            return read_examples(schedule.examples_at(step, number), model.design.has_mask_branch)

        for idle in (self.encoder, self.coder):  # still on the GPU, if they have just encoded the pairs
            idle.release()
        first = batches(0, 0)
        text_width = first.text.shape[-1]
        network = self.network.to_train(model.design, None if model.encoder_kind == "wan" else text_width, self.dtype)
        check_fit(network, text_width, first.targets[VIDEO].shape[1])
        learner = Learner(network, self.recipe, join_team())
        train(learner, batches, self.workspace.folder, lambda history: self._save(learner, history))
        if learner.team.is_main_process:
            shutil.rmtree(self.workspace.folder / STATES_FOLDER)  # several times the size of a checkpoint

    def _save(self, learner: Learner, history: History) -> None:
        step, workspace, is_main = len(history), self.workspace, learner.team.is_main_process
        if workspace.has_saved(step):  # before this run, which resumes there
            return
        weights = learner.weights()
        if is_main:
            save_weights(workspace.checkpoint(step), learner.model, weights, self.dtype)
            self._save_model_paths()
            workspace.close_checkpoint(step, self._card(step))
        del weights
        for example in workspace.shown:
            report(step, self.recipe.steps, "sampling")
            # Every process samples, since each holds a part of the weights.
            with learner.precision(), listening(lambda headway: None):
                latents = denoise(learner.model, example.inputs, self.sampling, self.recipe.seed)
            if is_main:
                self._write_sample(step, example, latents)
        self.coder.release()
        if is_main:
            workspace.note(history)
            self.after_saving(workspace.as_record())
        learner.team.wait_for_everyone()

    def _save_model_paths(self) -> None:
        """The card names local weights without their paths, so record those for Load Goku-Edit on this machine."""
        paths = {model.revision: str(model.backend.path) for model in (self.coder, self.encoder) if model.backend.path}
        save_model_paths(self.workspace.folder.parents[1], paths)

    def _card(self, step: int) -> Card:
        model, vae, encoder = self.model, Origin.of(self.coder), Origin.of(self.encoder)
        return Card(
            steps=model.steps + step, shape=model.shape, vae=vae, encoder_kind=model.encoder_kind, encoder=encoder
        )

    def _write_sample(self, step: int, example: Example, latents: dict[str, np.ndarray]) -> None:
        """Side by side: the source, the target, the result and its mask."""
        known = read_arrays([example.inputs.source, example.target], VIDEO)
        panels = [self.coder.decode(each) for each in (*known, latents[VIDEO])]
        if MASK in latents:
            mask = enlarge_mask(self.coder.decode(latents[MASK]), self.model.design.mask_scale, example.bucket[:2])
            panels.append(np.repeat(mask[..., None], 3, axis=3))
        with replacing(self.workspace.sample(step, example)) as file:
            write_video(file, map(np.hstack, zip(*panels, strict=True)), Fraction(self.model.shape.rules.fps), CLIP_CRF)
