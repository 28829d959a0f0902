"""Raw video to training data for video models, as ComfyUI nodes and a headless runner."""

__version__ = "0.5.0"  # a checkout in custom_nodes has no package metadata; a test holds this to pyproject.toml
