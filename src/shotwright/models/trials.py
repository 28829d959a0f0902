"""One item through a model in each of its roles, so that trouble shows before a long run."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel

from shotwright.media.arrays import Frames, Masks
from shotwright.media.masks import mask_box
from shotwright.models import roles
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.generators.rules import LATENT_STEP

FPS, PROMPT = 16.0, "A red ball rolls over grass."


@dataclass(frozen=True)
class Trial:
    backend: Backend
    role: type
    seconds: float  # a model's first role includes loading it
    gpu_gigabytes: float | None  # at the peak
    problem: str | None


class Sighted(BaseModel):
    colour_of_ball: str


@dataclass(frozen=True)
class Sample:
    """A ball that rolls over grass. By default a whole window of the video models, so that they need as much memory."""

    count: int = 81
    size: tuple[int, int] = (832, 480)

    @cached_property
    def masks(self) -> Masks:
        width, height = self.size
        y, x = np.ogrid[:height, :width]
        centres = np.linspace(0.25, 0.75, self.count) * width
        return np.stack([np.hypot(x - centre, y - height / 2) < height / 7 for centre in centres])

    @cached_property
    def frames(self) -> Frames:
        blades = cv2.resize(np.random.default_rng(0).uniform(0.6, 1.3, (48, 200)), self.size)
        grass = (blades[..., None] * (70, 130, 50)).astype(np.uint8)
        return np.where(self.masks[..., None], np.array([200, 30, 30], np.uint8), grass)


def try_models(wanted: Mapping[Backend, Sequence[type]], sample: Sample) -> Iterator[Trial]:
    """One model is held at a time, and one that fails does not stop the rest."""
    for backend, its_roles in wanted.items():
        model = LazyModel(backend)
        for role in its_roles:
            started, problem = time.perf_counter(), None
            try:
                _try(role, model, sample)
            except Exception as error:
                problem = str(error) or type(error).__name__
            yield Trial(backend, role, time.perf_counter() - started, _take_gpu_peak(), problem)
        model.release()


def _try(role: type, model: Any, sample: Sample) -> None:
    frames, masks = sample.frames, sample.masks
    first = frames[0]
    match role:
        case roles.ShotNetwork:
            _expect(model.rate_frames(np.stack([cv2.resize(frame, (48, 27)) for frame in frames])))
        case roles.Embedder:
            _expect(model.embed_images([first]))
        case roles.Matcher:
            _expect(model.embed_patches([first]))
        case roles.VideoEmbedder:
            _expect(model.embed_video(frames))
        case roles.AestheticHead:
            model.rate  # noqa: B018 - loading it is all that can be tried without the embedder's vectors
        case roles.PoseEstimator:
            _expect(model.find_pose(first, mask_box(masks[0])), (17, 3))
        case roles.TextEmbedder:
            _expect(model.match(model.embed_images([first]), [PROMPT, "Printed words."]), (1, 2))
        case roles.VisionLanguageModel:
            if not model.ask([first], "Describe this image in one sentence.", 40).strip():
                raise ValueError("its reply is blank")
        case roles.Judge:
            model.answer([first], "What colour is the ball?", Sighted)
        case roles.Detector:
            model.detect(first, ["ball"])
        case roles.Tracker:
            _expect(model.track(frames, 0, [mask_box(masks[0])]), masks.shape)
            _expect(model.outline(first, [mask_box(masks[0])]), masks[:1].shape)
        case roles.FlowEstimator:
            _expect(model.flow(first, frames[1]), (*first.shape[:2], 2))
        case roles.DepthEstimator:
            _expect(model.depth(frames), masks.shape)
        case roles.Remover:
            _expect(model.remove(frames, masks, FPS, 0).frames, frames.shape, masks)
        case roles.ImageEditor:
            _expect(model.edit(first, "Make the ball blue.", 0), first.shape)
        case roles.VideoEditor:
            _expect(model.repaint(frames, masks, PROMPT, first, FPS, 0), frames.shape, masks)
        case roles.Animator:
            _expect(model.animate(first, PROMPT, sample.count, FPS, 0), frames.shape)
        case roles.Reshooter:
            poses = np.tile(np.eye(4, dtype=np.float32), (sample.count, 1, 1))
            poses[:, 0, 3] = np.linspace(0, 1, sample.count)
            _expect(model.reshoot(frames, poses, PROMPT, FPS, 0), frames.shape)
        case roles.InstructionEditor:
            _expect(model.follow(frames, "Make the ball blue.", FPS, 0), frames.shape)
        case roles.InstructionEncoder:
            _expect(model.encode_text(PROMPT))
        case roles.VideoCoder:
            whole = frames[: (sample.count - 1) // LATENT_STEP * LATENT_STEP + 1]
            _expect(model.decode(model.encode(whole)), whole.shape)
        case roles.EditNetwork:
            model.read()  # running it takes the other two
        case _:
            raise NotImplementedError(f"{role.__name__} has no trial")


def _expect(result: np.ndarray, shape: tuple[int, ...] | None = None, within: Masks | None = None) -> None:
    if shape and result.shape != shape:
        raise ValueError(f"its result has the shape {result.shape}, not {shape}")
    made = result if within is None else result[within]
    # An overflow gives NaN, which in a picture comes out as black.
    if not np.isfinite(made).all() or made.min() == made.max():
        raise ValueError("its result is blank, or not a number")


def _take_gpu_peak() -> float | None:
    torch = sys.modules.get("torch")
    if not (torch and torch.cuda.is_initialized()):
        return None
    peak = torch.cuda.max_memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return peak / 1e9
