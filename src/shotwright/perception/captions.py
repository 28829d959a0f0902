"""A sentence about a clip."""

import re

from shotwright.cache.decorator import cached
from shotwright.media.footage import Footage
from shotwright.models.roles import VisionLanguageModel
from shotwright.perception.vocabulary import capitalised

MAX_TOKENS = 48
LONG_WORDS = 25  # so many with no stop or comma ran into the limit
TRIES = 3
PREAMBLE = re.compile(
    r"^(in (this|the) (image|picture|video),? |(this|the) (image|picture|video) \w+s )?(there (is|are) )?",
    re.IGNORECASE,
)


@cached(id="describe-clip", version=1)
def describe_clip(footage: Footage, model: VisionLanguageModel, prompt: str) -> str:
    """The model's reply for the middle frame. The same frame would fail the same way, so a retry takes another."""
    offsets = sorted(footage.spread(TRIES), key=lambda offset: abs(offset - footage.frame_count // 2))
    for offset in offsets:
        reply = model.ask(footage.shrunk(512).pick([offset]), prompt, MAX_TOKENS)
        cut_off = len(reply.split()) >= LONG_WORDS and not re.search(r"[.,]", reply)
        if re.search(r"\w", PREAMBLE.sub("", reply.strip())) and not cut_off:
            return reply
    raise ValueError(f"the model gave no whole caption in {len(offsets)} tries: {reply[:80]!r}")


def first_sentence(reply: str) -> str:
    """Small models open with "In this image we can see" and ramble until they are cut off."""
    text = PREAMBLE.sub("", " ".join(reply.split()))
    sentence, stop, _ = f"{text} ".partition(". ")
    if not stop and "," in sentence:
        sentence = sentence.rpartition(",")[0]
    sentence = re.sub(r"(?i)\b(we|I) (can )?(also )?see ", "", sentence).strip(" ,.")
    if not sentence:
        raise ValueError(f"the model gave no caption: {reply!r}")
    return f"{capitalised(sentence)}."
