import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from filelock import FileLock
from huggingface_hub import constants as hub_constants
from hypothesis import settings

from benching import case_maker
from comfy_server import serve
from helpers import ROOT, write_film
from shotwright.demo import demo_footage
from shotwright.media.footage import Footage

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
if workers := int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0)):  # or their threads would spin, waiting for a core
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, os.cpu_count() // workers)))
if not shutil.which("nvidia-smi"):
    os.environ["TRITON_INTERPRET"] = "1"  # which must be set before anything imports Triton


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if item.get_closest_marker("gpu") else fail_skip_in_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


def fail_skip_in_ci(report):
    """CI installs every prerequisite, so a skip there would hide a test that never runs."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"A prerequisite is missing in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True, scope="module")
def hide_real_weights(request, tmp_path_factory):
    """Give the quick tiers an empty, offline model cache, so that a test that needs real weights fails there."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name in ("unit", "integration"):
            for name, value in {"HF_HUB_CACHE": str(tmp_path_factory.mktemp("hub")), "HF_HUB_OFFLINE": "1"}.items():
                patch.setenv(name, value)
                patch.setattr(hub_constants, name, value)
        yield


@pytest.fixture(scope="session")
def footage_folder():
    if not (folder := os.environ.get("SHOTWRIGHT_FOOTAGE")):
        pytest.skip("SHOTWRIGHT_FOOTAGE is not set")
    return Path(folder)


@pytest.fixture
def videos(tmp_path):
    """Two small films: one with shots of 30, 12 and 40 frames, one with a single shot."""
    folder = tmp_path / "videos"
    write_film(folder / "a.mp4", [30, 12, 40], seed=1)
    write_film(folder / "b.mp4", [36], seed=2)
    return folder


def made_once(tmp_path_factory, name, fill):
    """A folder that all of pytest's workers share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(f"{folder}.lock"):
        if not (folder / "done").exists():
            folder.mkdir(exist_ok=True)
            fill(folder)
            (folder / "done").touch()
    return folder


def succeed(*command, cwd):
    done = subprocess.run([sys.executable, *command], cwd=cwd, capture_output=True, text=True, timeout=3000)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def demo_list(tmp_path_factory):
    """One shot of the demo's footage, and a clip that is too small. Real models are slow, so inputs stay short."""

    def fill(folder):
        for path in demo_footage()[::2]:
            shutil.copy(path, folder)
        (folder / "list.csv").write_text(
            "path,start_seconds,end_seconds\nbikes.mp4,1.2,3.04\ncarphone_pristine.mp4,,\n"
        )

    return made_once(tmp_path_factory, "demo_input", fill) / "list.csv"


@pytest.fixture(scope="session")
def demo_build(tmp_path_factory, demo_list):
    """The README's first command on that list, run once with the real models. Tests must not change its manifest."""
    command = ROOT / "runner/execute.py", ROOT / "graphs/build_goku.json", "--demo", "--input", demo_list
    return made_once(tmp_path_factory, "demo", lambda folder: succeed(*command, cwd=folder)) / "output/build_goku"


@pytest.fixture(scope="session")
def comfyui():
    return os.environ.get("COMFYUI_DIR") or pytest.skip("COMFYUI_DIR is not set")


@pytest.fixture(scope="session")
def comfy_models(tmp_path_factory, comfyui):
    def fill(folder):
        from tiny_generators import save_vace_configs

        succeed(ROOT / "tests/support/comfy_weights.py", folder, cwd=comfyui)
        save_vace_configs(folder)

    return made_once(tmp_path_factory, "models", fill)


@pytest.fixture(scope="session")
def comfy(tmp_path_factory, comfyui):
    with serve(comfyui, tmp_path_factory.mktemp("comfy")) as server:
        write_film(server.base / "input/film.mp4", [20, 16])
        yield server


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Nothing but this machine can be looked up.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def case_of(tmp_path):
    """Makes a benchmark's opened case from frames and pictures."""
    return case_maker(tmp_path)


@pytest.fixture(scope="module")
def read_object_clip(footage_folder):
    """Reads a clip of `objects/` by name: its footage, its frames and its true masks."""

    @cache
    def read(name):
        footage = Footage.open(footage_folder / f"objects/{name}.mp4")
        paths = sorted((footage_folder / f"objects/{name}_masks").iterdir())
        return footage, footage.frames(), np.stack([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0 for path in paths])

    return read
