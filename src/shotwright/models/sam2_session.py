"""SAM 2 at a chosen input size, shown one window of one frame at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from transformers.utils import logging

from shotwright.media.arrays import Box, Floats, Frames, Image, Mask, Masks
from shotwright.models.device import best_device
from shotwright.models.tracking_window import Window

RECENT_MEMORIES = 3  # beside the prompt's; the stock model attends to six
BOX_CORNER_LABELS = (2, 3)  # SAM 2 takes a box as two points with these labels
DOUBTFUL_LOGIT = -3.0
DOUBTFUL_CELLS = 3  # the side of a doubtful patch, in logits; the rim around any mask is thinner
MAX_DOUBTFUL_SHARE = 0.25  # of the sure area; more than that is haze, not a limb


def load_model(name: str, revision: str | None, side: int | None = None) -> Sam2VideoModel:
    """The checkpoint, set up for square inputs of this side, or of its own. No weight depends on the input size."""
    logging.disable_progress_bar()
    config = Sam2VideoConfig.from_pretrained(name, revision=revision)
    side = side or config.image_size
    config.image_size = config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    model = Sam2VideoModel.from_pretrained(
        name, revision=revision, config=config, use_safetensors=True, dtype=torch.float32
    )
    return model.to(best_device()).eval()


@dataclass(frozen=True)
class Sighting:
    mask: Mask  # of the whole frame
    presence: float  # the logit that the object is in the window


def segment(model: Sam2VideoModel, image: Image, window: Window, boxes: Sequence[Box]) -> Masks:
    """What each box holds, from one encoding of the window."""
    state = _prompted_state(model, window, boxes)
    output = model(state, frame_idx=0, frame=_pixels(image, window, model.image_size), run_mem_encoder=False)
    return np.stack([_frame_mask(_union(logits[None]), image, window) for logits in output.pred_masks])


def propagate(model: Sam2VideoModel, frames: Frames, boxes: Sequence[Box]) -> Iterator[Mask]:
    """A mask for each frame, from boxes on the first. As published: whole frames, and all of the model's memories."""
    window = Window(0, 0, frames.shape[2], frames.shape[1])
    state = _prompted_state(model, window, boxes)
    reach = max(model.config.num_maskmem, model.config.max_object_pointers_in_encoder)
    for step, frame in enumerate(frames):
        output = model(state, frame_idx=step, frame=_pixels(frame, window, model.image_size))
        yield _frame_mask(_union(output.pred_masks), frame, window)
        # The library keeps every frame and result, though the model never looks further back.
        state.processed_frames.clear()
        for outputs in state.output_dict_per_obj.values():
            outputs["non_cond_frame_outputs"].pop(step - reach, None)


class Session:
    """What the model remembers of one object: the prompt, and the last few sightings that were kept."""

    def __init__(self, model: Sam2VideoModel, image: Image, window: Window, mask: Mask) -> None:
        self._model = model
        self._state = _new_state(model)
        prompt = torch.from_numpy(mask[window.slices].astype(np.float32))
        self._state.add_mask_inputs(self._state.obj_id_to_idx(0), 0, prompt[None, None])
        self._state.obj_with_new_inputs.append(0)
        model(self._state, frame_idx=0, frame=_pixels(image, window, model.image_size))
        self._step = 1

    def look(self, image: Image, window: Window) -> Sighting:
        """Find the object in a window. Unless it is kept, the next look overwrites this one."""
        self._state.cache.clear_all()
        self._state.processed_frames.clear()
        output = self._model(self._state, frame_idx=self._step, frame=_pixels(image, window, self._model.image_size))
        logits = _admit_doubtful_parts(_union(output.pred_masks))
        return Sighting(_frame_mask(logits, image, window), output.object_score_logits.item())

    def keep(self) -> None:
        """Remember the last look, in place of the oldest."""
        memories = self._state.output_dict_per_obj[0]["non_cond_frame_outputs"]
        memories.pop(self._step - RECENT_MEMORIES, None)
        self._step += 1


def _new_state(model: Sam2VideoModel) -> Sam2VideoInferenceSession:
    return Sam2VideoInferenceSession(
        inference_device=model.device, inference_state_device=model.device, dtype=model.dtype
    )


def _prompted_state(model: Sam2VideoModel, window: Window, boxes: Sequence[Box]) -> Sam2VideoInferenceSession:
    state = _new_state(model)
    for part, box in enumerate(boxes):
        corners = (np.reshape(box, (2, 2)) - window.box[:2]) / window.size * model.image_size
        prompt = {
            "point_coords": torch.tensor(corners, dtype=torch.float32)[None, None],
            "point_labels": torch.tensor(BOX_CORNER_LABELS)[None, None],
        }
        state.add_point_inputs(state.obj_id_to_idx(part), 0, prompt)
        state.obj_with_new_inputs.append(part)
    return state


def _pixels(image: Image, window: Window, side: int) -> torch.Tensor:
    interpolation = cv2.INTER_AREA if min(window.size) > side else cv2.INTER_CUBIC
    view = cv2.resize(image[window.slices], (side, side), interpolation=interpolation)
    normalised = (view / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD
    return torch.from_numpy(normalised).float().permute(2, 0, 1)


def _union(logits: torch.Tensor) -> Floats:
    """One map from the logits of all parts, (part, 1, height, width)."""
    return logits.amax(dim=(0, 1)).float().cpu().numpy()


def _admit_doubtful_parts(logits: Floats) -> Floats:
    """Count broad patches that fell just short, such as a foot beyond a post, without fattening the rest."""
    doubtful = ((logits > DOUBTFUL_LOGIT) & (logits <= 0)).astype(np.uint8)
    patches = cv2.morphologyEx(doubtful, cv2.MORPH_OPEN, np.ones((DOUBTFUL_CELLS,) * 2, np.uint8))
    if np.count_nonzero(patches) > MAX_DOUBTFUL_SHARE * np.count_nonzero(logits > 0):
        return logits
    joined = cv2.dilate(patches, None)  # to meet the body they belong to
    return np.where(joined, logits - DOUBTFUL_LOGIT, logits)


def _frame_mask(logits: Floats, image: Image, window: Window) -> Mask:
    """A window's mask, in its place in the frame."""
    mask = np.zeros(image.shape[:2], bool)
    mask[window.slices] = cv2.resize(logits, window.size) > 0
    return mask
