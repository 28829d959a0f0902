"""A model with its optimiser, on one process or spread over a team."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import torch
from accelerate import Accelerator, DistributedType
from torch import Tensor
from torch.distributed import checkpoint
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    get_state_dict,
    set_state_dict,
)
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

from shotwright.goku_edit.lora import add_lora, merged
from shotwright.goku_edit.model import GokuEdit
from shotwright.goku_edit.options import Recipe

TRAINED_ONLY = StateDictOptions(ignore_frozen_params=True, strict=False)


class Learner:
    """Every process of a team must make the same calls."""

    def __init__(self, model: GokuEdit, recipe: Recipe, team: Accelerator) -> None:
        self.model, self.recipe, self.team = model.train(), recipe, team
        if recipe.lora_rank:
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(recipe.seed)
                add_lora(model, recipe.lora_rank)
        if recipe.checkpoints_gradients:
            model.enable_gradient_checkpointing()
        self._is_sharded = team.num_processes > 1 and (recipe.shards or team.distributed_type == DistributedType.FSDP)
        self.network = self._shard() if self._is_sharded else team.prepare_model(_with_precise_learners(model))
        self._trained = [weights for weights in model.parameters() if weights.requires_grad]
        self.optimizer = torch.optim.AdamW(
            self._trained, betas=(0.9, 0.95), weight_decay=recipe.weight_decay, fused=True
        )

    def _shard(self) -> GokuEdit:
        """With torch's FSDP itself, which also runs on CPUs, where accelerate's wrapper of it does not."""
        mesh = init_device_mesh(self.team.device.type, (self.team.num_processes,))
        for part in (*self.model.layers, self.model):  # a layer at a time, so that no process holds all in float32
            fully_shard(_with_precise_learners(part), mesh=mesh)
        return self.model

    def precision(self) -> torch.autocast:
        # A cached copy of every weight would outlive its layer's turn.
        return torch.autocast(self.team.device.type, torch.bfloat16, self.recipe.in_bfloat16, cache_enabled=False)

    def gathering(self, is_last: bool) -> AbstractContextManager[Any]:
        """Round a pass. Whole copies share their gradients only after a step's last."""
        return nullcontext() if is_last or self._is_sharded else self.team.no_sync(self.network)

    def update(self, step: int) -> bool:
        """Whether the gradients were numbers. If not, the weights stay as they are."""
        is_sound = bool(torch.nn.utils.clip_grad_norm_(self._trained, self.recipe.max_gradient_norm).isfinite())
        if is_sound:
            self.optimizer.param_groups[0]["lr"] = self.recipe.rate_at(step)
            self.optimizer.step()
        self.optimizer.zero_grad()
        return is_sound

    def save_state(self, folder: Path) -> None:
        """Any number of processes can load it."""
        with catch_warnings(action="ignore", category=UserWarning):  # that there is only one
            checkpoint.save(self._state(), checkpoint_id=folder)

    def load_state(self, folder: Path) -> None:
        with catch_warnings(action="ignore", category=UserWarning):
            checkpoint.load(state := self._state(), checkpoint_id=folder)
        set_state_dict(self.model, self.optimizer, **state, options=TRAINED_ONLY)

    def _state(self) -> dict[str, Any]:
        weights, moments = get_state_dict(self.model, self.optimizer, options=TRAINED_ONLY)
        return {"model_state_dict": weights, "optim_state_dict": moments}

    def weights(self) -> dict[str, Tensor]:
        """Whole and in main memory, on the first process."""
        whole: Any = get_model_state_dict(self.model, options=StateDictOptions(full_state_dict=True, cpu_offload=True))
        return merged(whole)


def _with_precise_learners(module: Any) -> Any:
    """bfloat16 would round small updates away. Frozen weights stay in it."""
    for weights in module.parameters():
        if weights.requires_grad and weights.dtype != torch.float32:
            weights.data = weights.data.float()
    return module
