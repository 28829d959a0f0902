"""Running the command line as a user would, and measuring it from outside."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EXECUTE = Path(__file__).resolve().parents[1] / "runner/execute.py"


@dataclass(frozen=True)
class Measured:
    seconds: float  # start-up included
    peak_megabytes: float
    manifest: list[dict[str, Any]]
    frames_decoded: int
    model_loads: int


def run_graph(
    graph: Path | str,
    inputs: Path,
    output: Path,
    settings: Sequence[str] = (),
    options: Sequence[str] = (),
    prefix: Sequence[str] = (),
) -> Measured:
    """Peak memory is that of the largest process."""
    command = [*prefix, sys.executable, EXECUTE, graph, "--input", inputs, "--output", output, *options]
    started = time.perf_counter()
    process = subprocess.Popen([*command, *(f"--set={setting}" for setting in settings)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{graph} failed on {inputs}")
    run = json.loads((output / "run.json").read_bytes())
    return Measured(
        seconds,
        usage.ru_maxrss / 1024,
        [json.loads(line) for line in (output / "manifest.jsonl").read_bytes().splitlines()],
        sum(node["frames_decoded"] for node in run["nodes"]),
        sum(model["loads"] for model in run["models"]),
    )
