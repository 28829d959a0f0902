"""A pack that the tests' ComfyUI loads beside ours."""

import copy
import gc

import comfy.model_management
import torch


class NoWords:
    """In place of a text encoder, since ComfyUI has no small one."""

    RETURN_TYPES, FUNCTION = ("CONDITIONING",), "make"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def make(self):
        return ([[torch.zeros(1, 8, 4096), {}]],)


class WhoHoldsModels:
    RETURN_TYPES, FUNCTION, OUTPUT_NODE = (), "count", True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"turn": ("INT", {})}}

    def count(self, turn):
        gc.collect()
        kinds = (type(each) for each in gc.get_objects())
        ours = sum(issubclass(kind, torch.nn.Module) and kind.__module__.startswith("diffusers") for kind in kinds)
        return {"ui": {"comfyui": [len(comfy.model_management.current_loaded_models)], "ours": [ours]}}


class MockVideoCrop:
    """The lazy result of Crop Video, for ComfyUI versions that lack that node."""

    RETURN_TYPES, FUNCTION = ("VIDEO",), "crop_video"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"video": ("VIDEO", {}), "crop": ("VIDEO_EDIT", {})}}

    def crop_video(self, video, crop):
        video = copy.copy(video)
        video.get_active_crop_rect = lambda: tuple(crop["crop"][name] for name in ("x", "y", "width", "height"))
        return (video,)


class UseNumbaAndContrib:
    """Calls the libraries that other packs need, inside the server."""

    RETURN_TYPES, FUNCTION, OUTPUT_NODE = (), "call_libraries", True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def call_libraries(self):
        import cv2
        import numba
        import numpy as np

        image = np.full((8, 8), 3, np.uint8)
        filtered = cv2.ximgproc.guidedFilter(image, image, 2, 1)
        return {"ui": {"sum": [int(numba.njit(lambda array: array.sum())(filtered))]}}


NODE_CLASS_MAPPINGS = {node.__name__: node for node in (NoWords, WhoHoldsModels, MockVideoCrop, UseNumbaAndContrib)}
