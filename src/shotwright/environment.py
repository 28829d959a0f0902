"""Preconditions that a checkout's entry points check before importing the rest. Must run on Python 3.9."""

import sys
from importlib.util import find_spec
from pathlib import Path

MIN_PYTHON_VERSION = (3, 12)


class UnsupportedEnvironmentError(RuntimeError):
    pass


def is_opencv_installed() -> bool:
    """Whether any distribution provides `cv2`. A directory left by an uninstall has no origin."""
    spec = find_spec("cv2")
    return spec is not None and spec.origin is not None


def check_python_version() -> None:
    if sys.version_info < MIN_PYTHON_VERSION:
        required, actual = (".".join(map(str, version[:2])) for version in (MIN_PYTHON_VERSION, sys.version_info))
        raise UnsupportedEnvironmentError(
            f'Shotwright needs Python {required} or newer, but "{sys.executable}" is Python {actual}.'
        )


def check_environment(checkout: Path) -> None:
    """Raise UnsupportedEnvironmentError, with a one-sentence message, for what requirements.txt cannot ensure."""
    check_python_version()
    if not is_opencv_installed():
        script = checkout / "install.py"
        raise UnsupportedEnvironmentError(f'Shotwright needs OpenCV; install it with: "{sys.executable}" "{script}"')
