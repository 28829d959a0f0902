"""The processes that `accelerate launch` or `torchrun` starts together. Started alone, a process is a team of one."""

import atexit
import os
from datetime import timedelta
from typing import Any

# They wait for each other while one encodes a long share, or writes a checkpoint.
PATIENCE = timedelta(hours=24)


def place_in_team() -> tuple[int, int]:
    """This process's number, from 0, and how many there are."""
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


def join_team() -> Any:
    """An `Accelerator`. The first call meets the others and takes this process's GPU."""
    import torch
    from accelerate import Accelerator, InitProcessGroupKwargs

    # accelerate allows a process one precision for life, which a server can't live with, so training sets its own.
    handlers = [InitProcessGroupKwargs(timeout=PATIENCE)]
    team = Accelerator(cpu=not torch.cuda.is_available(), mixed_precision="no", kwargs_handlers=handlers)
    atexit.register(_leave_team)
    return team


def _leave_team() -> None:
    """Otherwise the threads that carry messages may outlive Python, and abort a process that had finished well."""
    import torch.distributed

    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def from_first[T](value: T) -> T:
    """The first process's value, on every one."""
    if place_in_team()[1] == 1:
        return value
    from accelerate.utils import broadcast_object_list

    return broadcast_object_list([value])[0]
