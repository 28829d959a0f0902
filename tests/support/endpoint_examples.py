"""Requests and replies that several endpoint tests share."""

import re

from pydantic import BaseModel, Field

from helpers import scenery
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.endpoint_settings import Endpoint

URL_VARIABLE, KEY_VARIABLE = "SHOTWRIGHT_ENDPOINT_LOCAL_URL", "SHOTWRIGHT_ENDPOINT_LOCAL_KEY"
KEY = "sk-made/up+0123456789abcdef"
IMAGE = scenery(0, 160, 96)

NAMES = {"A": "tall ranger", "B": "elf", "C": "cook"}


class Rating(BaseModel):
    score: int = Field(ge=1, le=5)


def connect(model="m", **options):
    return LazyModel(Backend.served_by(Endpoint("local", model, **options)))


def good_reply(prompt):
    asked = re.findall(r"^Shot (\d+), with (.*?)\. Draft", prompt, re.MULTILINE)
    lines = [(int(shot), " and ".join(re.findall(r"\[\w\]", who)) or "Rain") for shot, who in asked]
    entities = [{"tag": tag, "name": name, "detail": "in boots"} for tag, name in NAMES.items()]
    return {"entities": entities, "captions": [{"shot": n, "caption": f"{who} in take {n}."} for n, who in lines]}


def each_caption(change):
    return lambda reply: reply | {"captions": [line | change(line) for line in reply["captions"]]}
