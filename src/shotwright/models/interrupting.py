"""Heeding a cancel between the layers of any torch network, while it is built and while it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn.modules import module

from shotwright.cancel import heed

LARGE_VALUES = 5 * 10**7


@contextmanager
def between_layers() -> Iterator[None]:
    with (
        module.register_module_forward_pre_hook(_before_layer),
        module.register_module_parameter_registration_hook(lambda *_: heed()),
    ):
        yield


def _before_layer(layer: torch.nn.Module, inputs: tuple[Any, ...]) -> None:
    if torch.compiler.is_compiling():
        return
    if inputs and isinstance(given := inputs[0], torch.Tensor) and given.is_cuda and given.numel() > LARGE_VALUES:
        torch.cuda.synchronize(given.device)  # or seconds of work would be queued, which nothing can call back
    heed()
