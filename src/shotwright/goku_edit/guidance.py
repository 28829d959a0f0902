"""SpatialCFG, with text guidance on top. A pass that would be multiplied by zero is never run."""

from collections.abc import Callable
from functools import cache, partial

from torch import Tensor

from shotwright.goku_edit.memories import Memories, Memory
from shotwright.goku_edit.model import Conditions, GokuEdit, Latents
from shotwright.goku_edit.options import MASK, VIDEO, Guidance

# Whether it has the text, and the one branch to run alone; None couples both.
Pass = Callable[[bool, str | None], Latents]

UNGUIDED = Guidance(1, 1, 1)


def guided(run_pass: Pass, branches: tuple[str, ...], guidance: Guidance, share: float) -> Latents:
    """The velocity of each branch, at this share of the steps."""
    once = cache(run_pass)
    scales = {VIDEO: guidance.s_e, MASK: guidance.s_m} if guidance.is_spatial_at(share) else {}

    def spatial(branch: str, has_text: bool) -> Tensor:
        scale = scales.get(branch, 1) if branches[1:] else 0
        return _beyond(lambda: once(has_text, branch)[branch], lambda: once(has_text, None)[branch], scale)

    return {b: _beyond(partial(spatial, b, False), partial(spatial, b, True), guidance.s_text) for b in branches}


def _beyond(without: Callable[[], Tensor], having: Callable[[], Tensor], scale: float) -> Tensor:
    if scale in (0, 1):
        return (having() if scale else without()).float()
    base = without().float()
    return base + scale * (having().float() - base)


class Guide:
    """The guided velocities of one video, step after step."""

    def __init__(
        self, model: GokuEdit, conditions: Conditions, text: Tensor, no_text: Tensor, guidance: Guidance, steps: int
    ) -> None:
        self._model, self._conditions, self._guidance, self._steps = model, conditions, guidance, steps
        self._texts = {True: text, False: no_text}
        self._video_memory: Memory = {}
        self._text_memories: dict[bool, Memory] = {True: {}, False: {}}
        self._added: Latents = {}

    def velocities(self, latents: Latents, timestep: Tensor, step: int) -> Latents:
        guidance, branches, share = self._guidance, tuple(latents), step / self._steps
        step_memory: Memory = {}
        memories = {
            has_text: Memories(self._video_memory, memory, step_memory, {})
            for has_text, memory in self._text_memories.items()
        }
        run_pass = cache(partial(self._pass, latents, timestep, memories))
        if guidance.every == 1:
            return guided(run_pass, branches, guidance, share)
        bare = guided(run_pass, branches, UNGUIDED, share)
        if step % guidance.every == 0:
            self._added = {b: whole - bare[b] for b, whole in guided(run_pass, branches, guidance, share).items()}
        return {branch: bare[branch] + self._added[branch] for branch in branches}

    def _pass(
        self, latents: Latents, timestep: Tensor, memories: dict[bool, Memories], has_text: bool, alone: str | None
    ) -> Latents:
        text = self._texts[has_text]
        noisy = {branch: latents[branch] for branch in ([alone] if alone else latents)}
        coupling, times = None if alone else text.new_ones(len(text)), timestep.to(text.device).expand(len(text))
        return self._model(noisy, times, self._conditions, text, coupling, memories[has_text])
