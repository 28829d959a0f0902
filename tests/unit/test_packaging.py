"""Project metadata, and the imports of every module on the running interpreter."""

import os
import subprocess
import sys
import tomllib
from importlib.util import find_spec

import shotwright
from helpers import ROOT
from shotwright.environment import MIN_PYTHON_VERSION

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_package_version_equals_project_version():
    assert shotwright.__version__ == PROJECT["version"]


def test_minimum_python_version_equals_requires_python():
    assert PROJECT["requires-python"] == ">={}.{}".format(*MIN_PYTHON_VERSION)


def test_requirements_file_lists_every_dependency_except_opencv():
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    expected = [requirement for requirement in PROJECT["dependencies"] if not requirement.startswith("opencv")]
    assert [line for line in lines if not line.startswith("#")] == expected
    assert len(expected) == len(PROJECT["dependencies"]) - 1


def test_every_module_imports():
    """Before Python 3.14, annotations are evaluated at import, so an undefined name in one fails only here."""
    paths = [path.relative_to(ROOT / "src") for path in (ROOT / "src/shotwright").rglob("*.py")]
    paths += [
        "shotwright" / path.relative_to(ROOT) for name in ("nodes", "kernels") for path in ROOT.glob(f"{name}/*.py")
    ]
    names = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]
    # These import only inside a ComfyUI server, which the end-to-end tests start.
    names = [name for name in names if not name.startswith(("shotwright.comfy.", "shotwright.guest.pack."))]
    if not find_spec("triton"):
        names.remove("shotwright.kernels.fused")  # torch installs Triton only on Linux
    script = "import importlib, sys; print(len([importlib.import_module(name) for name in sys.argv[1:]]))"
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    result = subprocess.run([sys.executable, "-c", script, *names], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) == len(names) > 200
