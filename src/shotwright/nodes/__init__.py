"""Node declarations. A wheel holds them here; a checkout keeps them in its root `nodes` folder."""

from shotwright.bundled import bundled_folder

__path__ = [str(bundled_folder("nodes"))]
