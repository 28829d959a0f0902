"""Each check of a pair: what it measures, its limit and the fault that it names."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

from shotwright.edits.room import STEPS
from shotwright.edits.verify.claims import Claim
from shotwright.edits.verify.removal import find_leftover, measure_outside, measure_removal
from shotwright.edits.verify.verdict import Check, Limits
from shotwright.edits.verify.videos import Videos, open_videos
from shotwright.keeper import Once
from shotwright.metrics import following
from shotwright.metrics.camera import camera_travel, measure_camera_path
from shotwright.metrics.pairs import measure_change
from shotwright.metrics.steadiness import measure_flicker, measure_motion_kept
from shotwright.models.roles import Detector, Embedder, FlowEstimator, TextEmbedder
from shotwright.perception.camera_moves import find_moves
from shotwright.records import Change, Edit

REST_CHANGED, UNRELATED = "the rest of the picture changed", "the videos are unrelated"
STILL_THERE, NOT_FOLLOWED = "the object is still there", "the edit is reversed, or not what was asked for"


@dataclass(frozen=True)
class Tools:
    once: Once
    detector: Detector
    embedder: Embedder
    text_embedder: TextEmbedder
    estimator: FlowEstimator


class Checks:
    def __init__(self, edit: Edit, tools: Tools, limits: Limits) -> None:
        self.edit, self.tools, self.once, self.limits = edit, tools, tools.once, limits

    @cached_property
    def _videos(self) -> Videos:
        return open_videos(self.edit, self.once).held()

    @cached_property
    def _differences(self) -> dict[str, float]:
        videos = self._videos
        return self.once(measure_change, videos.source, videos.edited, None if self.edit.change else videos.mask)

    @property
    def _mask_video(self) -> Path:
        if not self.edit.mask_video:
            raise ValueError("the pair has no mask to verify it by")
        return self.edit.mask_video

    def outside(self) -> list[Check]:
        psnr = self.once(measure_outside, self.edit.source_video, self.edit.edited_video, self._mask_video)
        return [Check("outside_psnr", psnr, REST_CHANGED, low=self.limits.min_outside_psnr)]

    def unseen(self) -> list[Check]:
        """A generator makes up all of its fill, and has no such score."""
        if (share := self.edit.scores.get("unseen_share")) is None:
            return []
        fault = "too much of the background is never seen"
        return [Check("unseen_share", share, fault, high=self.limits.max_unseen_share)]

    def removal(self) -> list[Check]:
        limits = self.limits
        scores = self.once(measure_removal, self.edit.source_video, self.edit.edited_video, self._mask_video)
        return [
            Check("outside_psnr", scores["outside_psnr"], REST_CHANGED, low=limits.min_outside_psnr),
            Check("fill_ghost", scores["fill_ghost"], STILL_THERE, high=limits.max_fill_ghost),
            *self.unseen(),
            Check("fill_texture", scores["fill_texture"], "the fill is a smear", low=limits.min_fill_texture),
            Check("fill_flicker", scores["fill_flicker"], "the fill flickers", high=limits.max_fill_flicker),
            Check("fill_seam", scores["fill_seam"], "the fill has a visible seam", high=limits.max_fill_seam),
        ]

    def leftover(self, label: str) -> list[Check]:
        leftover = self.once(find_leftover, self.edit.edited_video, self._mask_video, label, self.tools.detector)
        return [Check("leftover", leftover, STILL_THERE, high=self.limits.max_leftover)]

    def change(self) -> list[Check]:
        return [Check("change", self._differences["change"], "nothing changed", low=self.limits.min_change)]

    def extent(self) -> list[Check]:
        scores, limits = self._differences, self.limits
        if "changed_outside" in scores:
            return [Check("changed_outside", scores["changed_outside"], REST_CHANGED, high=limits.max_changed_outside)]
        return [Check("changed_area", scores["changed_area"], REST_CHANGED, high=limits.max_changed_area)]

    def layout(self, at_start: bool = False) -> list[Check]:
        layout = self._differences["first_layout" if at_start else "layout"]
        return [Check("layout", layout, UNRELATED, low=self.limits.min_layout)]

    def likeness(self) -> list[Check]:
        likeness = self.once(following.measure_likeness, *self._videos.pair, self.tools.embedder)
        return [Check("likeness", likeness, UNRELATED, low=self.limits.min_likeness)]

    def motion(self) -> list[Check]:
        kept = self.once(measure_motion_kept, *self._videos.pair)
        return [Check("motion_kept", kept, "the edit is frozen", low=self.limits.min_motion_kept)]

    def flicker(self) -> list[Check]:
        flicker = self.once(measure_flicker, *self._videos.pair, self.tools.estimator)
        return [Check("flicker", flicker, "the edit flickers", high=self.limits.max_flicker)]

    def camera(self, words: str) -> list[Check]:
        path = self.once(measure_camera_path, *self._videos.pair, self.tools.estimator)
        travel = camera_travel(path, find_moves(words))
        return [Check("camera_travel", travel, "the camera does not move as asked", low=self.limits.min_travel)]

    def subject(self, change: Change) -> list[Check]:
        travel = self.once(following.measure_subject_travel, *self._videos.pair, change.track, STEPS[change.value])
        return [Check("subject_travel", travel, "the subject does not move as asked", low=self.limits.min_travel)]

    def colour(self, colour: str) -> list[Check]:
        gain = self.once(following.measure_colour_gain, *self._videos.pair, self._videos.mask, colour)
        return [Check("colour_gain", gain, "it does not have the asked colour", low=self.limits.min_colour_gain)]

    def claims(self, *claims: Claim) -> list[Check]:
        embedder = self.tools.text_embedder
        close_up = len(claims) == 1 and claims[0].is_local
        vectors = self.once(following.embed_change, *self._videos.pair, close_up, embedder)
        gain = fmean(self.once(following.measure_text_gain, vectors, c.before, c.after, embedder) for c in claims)
        return [Check("instruction_gain", gain, NOT_FOLLOWED, low=self.limits.min_gain)]

    def reference(self, picture: Path) -> list[Check]:
        embedder = self.tools.embedder
        vectors = self.once(following.embed_change, *self._videos.pair, True, embedder)
        gain = self.once(following.measure_reference_gain, vectors, picture, embedder)
        return [Check("reference_gain", gain, NOT_FOLLOWED, low=self.limits.min_gain)]
