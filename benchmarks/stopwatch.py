"""Timing work on a GPU."""

import time
from collections.abc import Callable
from statistics import median

import torch


def measure(work: Callable[[], torch.Tensor], repeats: int) -> tuple[torch.Tensor, dict[str, float]]:
    """The first call, which compiles and fills the memories, is not timed, unless it is the only one."""
    on_gpu, seconds = torch.cuda.is_available(), []
    if on_gpu:
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
    for _ in range(repeats + 1):
        started, result = time.perf_counter(), work()
        if on_gpu:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    peak = {"peak_gigabytes": torch.cuda.max_memory_allocated() / 1e9} if on_gpu else {}
    return result.float(), {"seconds": median(seconds[1:] or seconds)} | peak


def show(rows: dict[str, dict[str, float]]) -> None:
    for name, row in rows.items():
        print(f"{name:<22}", *(f"{key} {value:.4g} " for key, value in row.items()), flush=True)


def device_name() -> str:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu"
