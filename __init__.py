"""ComfyUI's entry to the pack."""

import gc
import sys
from pathlib import Path

WEB_DIRECTORY = "web"


def comfy_entrypoint() -> object:
    checkout = Path(__file__).resolve().parent
    sys.path.insert(0, str(checkout / "src"))
    from shotwright.environment import check_environment

    check_environment(checkout)  # ComfyUI logs the message without a traceback, and skips the pack
    gc.disable()  # or importing sets off a sweep of all ComfyUI's objects, which takes longer than it does
    try:
        from shotwright.comfy.extension import Shotwright
        from shotwright.graph.registry import all_nodes

        all_nodes()
    finally:
        gc.enable()
    return Shotwright(Path(__file__).parent.name)
