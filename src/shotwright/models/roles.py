"""What a stage may ask of a model. Stages are written against these, never against a backend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from shotwright.media.arrays import Box, Floats, Frames, Image, Masks
from shotwright.records import Inputs


@dataclass(frozen=True)
class Detection:
    label: str
    confidence: float
    box: Box


@dataclass(frozen=True)
class Removal:
    frames: Frames
    changed: Masks  # the object with its rim and shadow; every other pixel is the source's
    # Of the changed pixels, those that no frame showed. None from a generator, which makes up all of them.
    unseen_share: float | None


class Embedder(Protocol):
    def embed_images(self, images: Sequence[Image]) -> Floats:
        """A unit vector for each image."""


class TextEmbedder(Embedder, Protocol):
    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text, in the images' space."""

    def match(self, image_vectors: Floats, texts: Sequence[str]) -> Floats:
        """Logits, (image, text), that the text describes the embedded image."""


class Matcher(Protocol):
    def embed_patches(self, images: Sequence[Image]) -> Floats:
        """Unit vectors, (image, row, column, dimension), that are alike where two pictures show the same part."""


class VideoEmbedder(Protocol):
    def embed_video(self, frames: Frames) -> Floats:
        """One vector for frames that are spread over a video."""


class AestheticHead(Protocol):
    def rate(self, vectors: Floats) -> Floats:
        """From 0 to 10, for each of the text embedder's vectors."""


class PoseEstimator(Protocol):
    def find_pose(self, image: Image, box: Box) -> Floats:
        """The x, y and confidence of COCO's 17 keypoints, for the person in the box."""


class VisionLanguageModel(Protocol):
    def ask(self, images: Sequence[Image], prompt: str, max_tokens: int) -> str:
        """The reply to a prompt about the images."""

    def ask_each(self, sets: Sequence[Sequence[Image]], prompt: str, max_tokens: int) -> list[str]:
        """The reply about each set of images, as one batch where that is quicker."""


class Judge(Protocol):
    """A vision-language model that is capable enough to plan edits and to rate them."""

    def answer[Reply: BaseModel](self, images: Sequence[Image], prompt: str, form: type[Reply]) -> Reply:
        """A reply that fits the form. Raises `ValueError` if a few tries bring none."""


class Detector(Protocol):
    def detect(self, image: Image, labels: Sequence[str] = ()) -> list[Detection]:
        """The objects in an image, most confident first.

        One with an open vocabulary looks for the labels, and names each find by one of them. Others ignore them.
        """


class Tracker(Protocol):
    def track(self, frames: Frames, frame_index: int, boxes: Sequence[Box]) -> Masks:
        """Follow what the boxes hold on one frame through the clip, both ways, as one mask.

        Several boxes are parts that move together, such as a rider and a bicycle.
        """

    def outline(self, image: Image, boxes: Sequence[Box]) -> Masks:
        """A mask for each box of one picture. It may be rougher than a track's, and is quicker.

        It is worked out in full precision, since scores that rest on it must agree from one machine to another.
        """


class Remover(Protocol):
    def remove(self, frames: Frames, masks: Masks, fps: float = 24.0, seed: int = 0) -> Removal:
        """Erase what the masks cover."""


class FlowEstimator(Protocol):
    def flow(self, a: Image, b: Image) -> Floats:
        """How far each pixel of `a` has moved in `b`, as (height, width, 2) in x, y."""


class DepthEstimator(Protocol):
    def depth(self, frames: Frames) -> Floats:
        """(time, height, width) from 0, far, to 1, near, on one scale for the whole clip."""


# Generators take any size, length and rate, and give back the same. Their own rules are theirs to meet.


class ImageEditor(Protocol):
    def edit(self, image: Image, prompt: str, seed: int) -> Image:
        """The image, changed as the prompt orders."""


class VideoEditor(Protocol):
    def repaint(
        self, frames: Frames, masks: Masks, prompt: str, reference: Image | None, fps: float, seed: int
    ) -> Frames:
        """What the prompt and the reference show, painted where the masks are. Every other pixel is the source's."""

    def follow_depth(self, depth: Floats, first_frame: Image, prompt: str, fps: float, seed: int) -> Frames:
        """A video that looks like the first frame and has the shapes and motion of the depth."""


class Animator(Protocol):
    def animate(self, first_frame: Image, prompt: str, count: int, fps: float, seed: int) -> Frames:
        """So many frames that start from this one and do what the prompt describes."""


class Reshooter(Protocol):
    def reshoot(self, frames: Frames, poses: Floats, prompt: str, fps: float, seed: int) -> Frames:
        """The scene, which the prompt describes, as another camera would see it.

        poses: (time, 4, 4), camera to world, in metres, starting at the identity. X is right, y down, z forward.
        """


class InstructionEditor(Protocol):
    def follow(self, frames: Frames, instruction: str, fps: float, seed: int) -> Frames:
        """The video, changed as the instruction orders."""


class InstructionEncoder(Protocol):
    def encode_text(self, text: str) -> Floats:
        """Features, (token, width), for a generator to attend to."""


class VideoCoder(Protocol):
    latent_pixels: int  # on a latent's side

    def encode(self, frames: Frames) -> Floats:
        """Latents, (channel, time, height, width), with a spread of about 1. It takes 4n+1 frames."""

    def decode(self, latents: Floats) -> Frames:
        """The frames that they stand for."""


class EditNetwork(Protocol):
    def denoise(self, inputs: Inputs, sampling: Any, seed: int, opening: Floats | None) -> dict[str, Floats]:
        """Goku-Edit's latents for one window, by branch. `opening` is the first of the video's, if they are known."""


class ShotNetwork(Protocol):
    def rate_frames(self, thumbnails: Frames, coarse: bool = False) -> Floats:
        """Two probabilities for each 48x27 frame in a row: that a shot ends on it, and that it is in a transition.

        A coarse rating is about ten times cheaper, and reliable only where it is very high or very low.
        """


class SectionRunner(Protocol):
    def edit(self, prompt: dict[str, Any], titles: dict[str, str], taken: dict[str, Any]) -> dict[str, Any]:
        """From Take Item's outputs, by their names, to what ComfyUI's nodes give Put Item."""
