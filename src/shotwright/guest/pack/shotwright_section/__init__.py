"""The two ends of a section, as nodes of the ComfyUI that a worker starts.

This runs in that ComfyUI's Python, which need not have Shotwright. Frames come and go as files in one folder.
"""

import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
import torch

FOLDER = Path(os.environ["SHOTWRIGHT_EXCHANGE"])
ITEM: Any = ("STRING", {})  # a new one for each item, or ComfyUI would answer from its cache


class SectionStart:
    RETURN_TYPES, FUNCTION = ("SHOTWRIGHT_ITEM", "IMAGE", "FLOAT", "MASK", "STRING"), "read"

    @classmethod
    def INPUT_TYPES(cls) -> Any:
        return {"required": {"item": ITEM}}

    def read(self, item: str) -> Any:
        with np.load(FOLDER / "taken.npz") as taken:
            images, mask = (torch.from_numpy(taken[name]) for name in ("images", "mask"))
            return item, images / 255, float(taken["fps"]), mask.float(), str(taken["text"])


class SectionEnd:
    RETURN_TYPES, FUNCTION, OUTPUT_NODE = (), "write", True

    @classmethod
    def INPUT_TYPES(cls) -> Any:
        return {
            "required": {"item": ITEM, "images": ("IMAGE",), "instruction": ("STRING", {})},
            "optional": {"mask": ("MASK",)},
        }

    def write(self, item: str, images: torch.Tensor, instruction: str, mask: Any = None) -> Any:
        masks: Any = {} if mask is None else {"mask": as_frames(mask.reshape(-1, *mask.shape[-2:]))}
        np.savez(FOLDER / "put.npz", images=as_frames(images[..., :3]), **masks)
        return {"ui": {"instruction": [instruction]}}


def as_frames(images: torch.Tensor) -> np.ndarray:
    return np.stack([(image * 255).round().clamp(0, 255).byte().cpu().numpy() for image in images])


def _end_with_worker(lifeline: int) -> None:
    os.read(lifeline, 1)  # returns when the worker has gone, however it went
    os._exit(0)


threading.Thread(target=_end_with_worker, args=(os.dup(0),), daemon=True).start()
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

NODE_CLASS_MAPPINGS = {"ShotwrightSectionStart": SectionStart, "ShotwrightSectionEnd": SectionEnd}
