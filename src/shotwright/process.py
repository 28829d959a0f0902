"""Settings for a process that is Shotwright's own: the command line's, or a worker's."""

import atexit
import gc
import os
import sys


def tune_for_models() -> None:
    # Model libraries make millions of objects, and so do long lists. Sweeping those, then and at exit, costs seconds.
    gc.set_threshold(100_000, 100)
    atexit.register(_skip_last_sweep)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")


def _skip_last_sweep() -> None:
    if "triton" not in sys.modules:  # which would list every object of its own that is left, as a leak
        gc.freeze()
