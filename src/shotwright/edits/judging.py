"""What a judge is asked before anything is generated: tiers 1 and 2."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel

from shotwright.cache.decorator import cached
from shotwright.media.footage import Footage
from shotwright.media.stills import read_image
from shotwright.models.roles import Judge
from shotwright.perception.tracks import read_masks, views_of

SCALE = "Give a short reason, then a rating from 1 (plainly not) to 5 (plainly so)."
CLIP_PROMPT = f"""These are three frames of one video, in order. Is it good footage for training a video editor? It \
should be one continuous shot of a recognisable scene, and not a title card, slide, screen recording or collage. \
{SCALE}"""
PLAN_PROMPT = f"""These are frames of one video, with one region outlined in magenta. The planned edit is: "{{}}" Does \
the outline hold the whole object that the edit names, and nothing else, and does the edit make sense there? {SCALE}"""
PICTURE_PROMPT = f"""The first picture is from a video. The second was drawn from it, and should show {{}}. Does it, \
with no distortion? {SCALE}"""


class Opinion(BaseModel):
    reason: str
    rating: Literal[1, 2, 3, 4, 5]

    @property
    def score(self) -> float:
        return (self.rating - 1) / 4


@cached(id="judge-clip", version=1)
def judge_clip(footage: Footage, judge: Judge) -> Opinion:
    return judge.answer(footage.shrunk(512).pick(footage.spread(3)), CLIP_PROMPT, Opinion)


@cached(id="judge-plan", version=1)
def judge_plan(footage: Footage, masks: Path, instruction: str, judge: Judge) -> Opinion:
    images = []
    for image, mask in views_of(footage, read_masks(masks), 3):
        outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        images.append(cv2.drawContours(image.copy(), outlines, -1, (255, 0, 255), max(1, len(image) // 240)))
    return judge.answer(images, PLAN_PROMPT.format(instruction), Opinion)


@cached(id="judge-image", version=1)
def judge_picture(footage: Footage, picture: Path, wanted: str, judge: Judge) -> Opinion:
    images = [*footage.shrunk(512).pick(footage.spread(1)), read_image(picture)]
    return judge.answer(images, PICTURE_PROMPT.format(wanted), Opinion)
