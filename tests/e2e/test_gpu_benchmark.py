"""`benchmarks/gpu.py`, at a size that a CPU can run."""

import json
import subprocess
import sys

from helpers import ROOT


def test_the_gpu_script_runs_at_a_tiny_size_and_finds_every_way_alike():
    done = subprocess.run([sys.executable, ROOT / "benchmarks/gpu.py", "--tiny"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    steps = json.loads(done.stdout.splitlines()[-1])["steps"]
    assert 0 < steps["exact, fused"]["difference"] < 1e-4 and steps["exact"]["difference"] < 1e-4
