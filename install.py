"""Install OpenCV if the environment has none. ComfyUI's Manager and comfy-cli run this once, after requirements.txt.

OpenCV's four distributions overwrite each other's `cv2`, and a requirements file cannot ask for any one of them.
"""

import subprocess
import sys
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent


def get_opencv_requirement() -> str:
    import tomllib  # absent before Python 3.11, so not imported until the version is checked

    dependencies = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return next(requirement for requirement in dependencies if requirement.startswith("opencv"))


def get_install_command() -> list[str]:
    """Use pip, or uv in an environment that has no pip, as Manager does."""
    python = [sys.executable, *["-s"] * sys.flags.no_user_site]
    if find_spec("pip"):
        return [*python, "-m", "pip", "install"]
    return [*([*python, "-m", "uv"] if find_spec("uv") else ["uv"]), "pip", "install", "--python", sys.executable]


def install_opencv() -> int:
    # Unpinned, the latest OpenCV would upgrade numpy 1 to a release that numba may reject.
    numpy_pins = [f"numpy=={numpy.version}" for numpy in distributions(name="numpy")][:1]
    return subprocess.run([*get_install_command(), get_opencv_requirement(), *numpy_pins]).returncode


if __name__ == "__main__":
    sys.path.insert(0, str(CHECKOUT / "src"))
    from shotwright.environment import UnsupportedEnvironmentError, check_python_version, is_opencv_installed

    try:
        check_python_version()
    except UnsupportedEnvironmentError as error:
        sys.exit(str(error))
    sys.exit(0 if is_opencv_installed() else install_opencv())
