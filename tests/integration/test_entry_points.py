"""The checkout's entry points on an old Python and without OpenCV, and install.py."""

import ast
import json
import os
import subprocess
import venv

import pytest

from helpers import ROOT

# ComfyUI logs str(error) of an exception from comfy_entrypoint.
LOAD_PACK = """
import runpy, sys
entrypoint = runpy.run_path(sys.argv[1])["comfy_entrypoint"]
try:
    entrypoint()
except Exception as error:
    sys.exit(str(error))
"""
ENTRY_POINTS = {"pack": ["-c", LOAD_PACK, ROOT / "__init__.py"], "runner": [ROOT / "runner/execute.py", "--help"]}


def run_python(python, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    return subprocess.run([python, "-B", *arguments], env=environment, capture_output=True, text=True, timeout=60)


@pytest.fixture
def bare_python(tmp_path):
    """An interpreter with no packages."""
    builder = venv.EnvBuilder(symlinks=os.name != "nt")
    builder.create(tmp_path / "venv")
    return builder.ensure_directories(tmp_path / "venv").env_exe


@pytest.fixture
def site_directory(tmp_path):
    """Holds numpy's metadata, and a mock pip that prints its arguments."""
    directory = tmp_path / "site"
    (directory / "numpy-1.26.4.dist-info").mkdir(parents=True)
    (directory / "numpy-1.26.4.dist-info/METADATA").write_text("Name: numpy\nVersion: 1.26.4\n")
    (directory / "pip.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    return directory


@pytest.mark.parametrize("arguments", [*ENTRY_POINTS.values(), [ROOT / "install.py"]], ids=[*ENTRY_POINTS, "installer"])
def test_old_python_is_reported_in_one_sentence(bare_python, tmp_path, arguments):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 11, 9)")
    result = run_python(bare_python, *arguments, PYTHONPATH=str(tmp_path))
    assert result.returncode == 1
    assert result.stderr == f'Shotwright needs Python 3.12 or newer, but "{bare_python}" is Python 3.11.\n'


@pytest.mark.parametrize(
    "path",
    ["__init__.py", "install.py", "runner/execute.py", "src/shotwright/__init__.py", "src/shotwright/environment.py"],
)
def test_code_before_version_check_has_old_syntax(path):
    assert ast.parse((ROOT / path).read_text("utf-8"), feature_version=(3, 9)).body


@pytest.mark.parametrize("arguments", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
def test_missing_opencv_is_reported_with_install_command(bare_python, arguments):
    result = run_python(bare_python, *arguments)
    assert result.returncode == 1
    assert result.stderr == f'Shotwright needs OpenCV; install it with: "{bare_python}" "{ROOT / "install.py"}"\n'


def test_installer_adds_opencv_and_pins_installed_numpy(bare_python, site_directory):
    (site_directory / "cv2").mkdir()  # as an uninstall can leave it
    result = run_python(bare_python, ROOT / "install.py", PYTHONPATH=str(site_directory))
    command, opencv, numpy = json.loads(result.stdout)
    assert (command, opencv.partition(">=")[0], numpy) == ("install", "opencv-python-headless", "numpy==1.26.4")


def test_installer_keeps_existing_opencv(bare_python, site_directory):
    (site_directory / "cv2.py").touch()
    result = run_python(bare_python, ROOT / "install.py", PYTHONPATH=str(site_directory))
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
