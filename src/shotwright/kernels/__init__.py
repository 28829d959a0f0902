"""The steps that have a Triton kernel, and which of their two forms is in use.

A wheel holds both forms here; a checkout keeps them in its root `kernels` folder.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal, Protocol, cast

from shotwright.ambient import Ambient
from shotwright.bundled import bundled_folder

if TYPE_CHECKING:
    from torch import Tensor

__path__ = [str(bundled_folder("kernels"))]

EPSILON = 1e-6  # of Wan's norms

Form = Literal["plain", "fused"]


class Kernels(Protocol):
    """Tokens are (batch, token, width). A shift, scale or gate is anything that spreads to (batch, 1, width)."""

    def modulate(self, tokens: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
        """Layer norm, times 1 + scale, plus shift."""

    def add_gated(self, tokens: Tensor, change: Tensor, gate: Tensor) -> Tensor:
        """Summed in float32."""

    def norm_and_rotate(self, tokens: Tensor, weight: Tensor, angles: Tensor | None) -> Tensor:
        """RMS norm across all heads. Each head's pairs of values then turn by angles of (token, head width / 2)."""


_form = Ambient[Form]("plain")
using_kernels = _form.being


def kernels() -> Kernels:
    return _module(_form.get())


@cache
def _module(form: Form) -> Kernels:
    return cast(Kernels, import_module(f"{__name__}.{form}"))
