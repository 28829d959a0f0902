"""What a user may choose. The paper gives only n; every other default is Wan's or Shotwright's own."""

import math
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from shotwright.kernels import Form
from shotwright.models.generators.rules import Offload

VIDEO, MASK = "video", "mask"
PATCH = 2  # latent pixels on a token's side
STEPS, SHIFT = 50, 5.0  # Wan2.2-TI2V-5B's

Attention = Literal["native", "xformers", "flash"]  # as diffusers names its backends
Shift = Annotated[float, Field(ge=0.1, le=30)]
LIBRARIES = {"xformers": "xformers", "flash": "flash_attn", "fused": "triton"}


@dataclass(frozen=True)
class Design:
    """What a checkpoint's network is, beyond Wan's sizes."""

    mask_scale: Annotated[int, Field(ge=1, le=16)] = 4  # the paper's n
    has_mask_branch: bool = True
    aligns_rope: bool = True
    isolates_conditions: bool = False  # they then see no target, text or other branch


@dataclass(frozen=True)
class Guidance:
    """The scale of the text is Wan's, and the other two are untuned."""

    socket: ClassVar[str] = "SHOTWRIGHT_GUIDANCE"

    s_e: float = 1.5
    s_m: float = 1.5
    s_text: float = 5.0
    # The shares of the steps between which SpatialCFG is on. Outside them both its scales are 1.
    start: float = 0.0
    end: float = 1.0
    every: int = 1  # what guidance adds is worked out on every so-manyth step, and added again on those between

    def fast(self) -> Self:
        return replace(self, start=0.0, end=0.3, every=2)

    def is_spatial_at(self, share: float) -> bool:
        return self.start <= share < self.end


@dataclass(frozen=True)
class Sampling:
    guidance: Guidance = field(default_factory=Guidance)
    steps: int = STEPS
    shift: float = SHIFT
    attention: Attention = "native"
    kernels: Form = "plain"
    offload: Offload = field(default="auto", compare=False)


@dataclass(frozen=True)
class Objective:
    mask_weight: float = 1.0  # the paper's λ
    # Drawn apart for each example, so that all four passes of guidance are trained.
    text_dropout: float = 0.1
    coupling_dropout: float = 0.2
    shift: float = SHIFT


@dataclass(frozen=True)
class Recipe:
    """Fields that are not compared leave the result as it is, so they may change when a run is resumed."""

    steps: int
    batch_size: int  # over all processes
    learning_rate: float
    pass_size: int = 1  # examples that go through the network together
    lora_rank: int = 0  # 0 trains every weight
    in_bfloat16: bool = False
    warm_up: float = 0.05  # of the steps; the rate then falls along a cosine
    weight_decay: float = 0.01
    max_gradient_norm: float = 1.0
    seed: int = 0
    objective: Objective = field(default_factory=Objective)
    save_every: int = field(default=500, compare=False)
    checkpoints_gradients: bool = field(default=False, compare=False)
    shards: bool = field(default=True, compare=False)  # FSDP, where there are several processes
    attention: Attention = field(default="native", compare=False)

    @property
    def passes(self) -> int:
        return self.batch_size // self.pass_size

    def rate_at(self, step: int) -> float:
        rising = min(1, (step + 1) / max(1, self.warm_up * self.steps))
        return self.learning_rate * rising * (1 + math.cos(math.pi * step / self.steps)) / 2


def uneven_batch(batch_size: int, pass_size: int, processes: int) -> str | None:
    if batch_size % (pass_size * processes):
        return f"batch_size must be a multiple of pass_size times the number of processes, {pass_size * processes}"
    return None


def missing_library(widgets: dict[str, Any]) -> str | None:
    """A node's check of its attention and kernels."""
    for name in ("attention", "kernels"):
        if (library := LIBRARIES.get(widgets.get(name, ""))) and not find_spec(library):
            return f"{name}={widgets[name]} needs the package {library}, which is not installed"
    return None
