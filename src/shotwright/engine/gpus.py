"""A machine's GPUs, and how many workers may share one. Loads no model library."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from shotwright.graph.plan import Plan, Step
from shotwright.models.backends import Backend

WORKING_GIGABYTES = 6  # allowed for a worker's CUDA context and activations, beside its weights


@dataclass(frozen=True)
class Gpus:
    ids: tuple[str, ...] = ()  # as CUDA_VISIBLE_DEVICES names them
    gigabytes: float = 0.0  # of the smallest


def find_gpus() -> Gpus:
    if not (program := shutil.which("nvidia-smi")):
        return Gpus()
    query = [program, "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    done = subprocess.run(query, capture_output=True, text=True, timeout=120)
    sizes = [int(line) * 2**20 / 1e9 if line.strip().isdigit() else 0 for line in done.stdout.splitlines()]
    if done.returncode or not sizes:
        return Gpus()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(sizes)))))
    ids = tuple(id for part in visible.split(",") if (id := part.strip()) not in ("", "-1"))
    return Gpus(ids, 0 if "MIG" in visible else min(sizes))  # a slice of a card has less than the card reports


def local_models(plan: Plan, group: list[Step]) -> set[Backend]:
    """Those that would use a GPU."""
    return {b for step in group for b in plan.backends_of(step).values() if b.files or b.fills_gpu}


def workers_per_gpu(models: set[Backend], gpu_gigabytes: float) -> int:
    if any(model.fills_gpu for model in models):
        return 1
    return max(1, int(gpu_gigabytes // (sum(model.gigabytes for model in models) + WORKING_GIGABYTES)))
