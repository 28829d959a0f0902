"""MuSS's first stage: each shot alone, in detail, and then checked against the picture."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Image
from shotwright.media.footage import Footage
from shotwright.models.roles import Judge, TextEmbedder, VisionLanguageModel
from shotwright.perception.vocabulary import CLASS_NAMES, MOVERS, capitalised
from shotwright.perception.word_lists import mentions

SIDE = 512
# A small model is lost with more than one picture or a long brief.
PLAIN_PROMPT, PLAIN_TOKENS = "Describe the subject, what it is doing, and the setting.", 88
FULL_PROMPT = """These are frames of one film shot, in order. Describe the shot in one paragraph of plain sentences: \
who or what is in it and how they look, what they do, the setting, and the light. Say only what can be seen. Leave out \
the camera, and don't speak of frames or images."""
FULL_TOKENS = 256
CHECK_PROMPT = """These are frames of one film shot, in order. Which of these numbered sentences claim something that \
the frames contradict, or don't show?

{}"""
TAG_PROMPT = """These are frames of one film shot, which is described so: {}

List its main subjects, up to four: the people, animals, creatures and machines that a viewer would know again in \
another shot. Give each as one plain noun in the singular, such as "woman", "dog" or "robot". No scenery, no parts."""
MAX_TAGS = 4

OPENING = re.compile(
    r"^(?:in (?:this|the) (?:image|picture|video|movie|scene),? (?:we can see |there is )?"
    r"|(?:this|the) (?:image|picture|video|movie|scene) (?:depicts|features|shows|captures|showcases|presents) )",
    re.IGNORECASE,
)
SENTENCE_END = re.compile(r"""(?:(?<=[.!?])|(?<=[.!?]["”']))\s+(?=[^a-z])""")


class Doubts(BaseModel):
    wrong_sentences: list[int]


class Tags(BaseModel):
    subjects: list[Annotated[str, Field(max_length=40)]]


def keyframes_of(footage: Footage, count: int = 3) -> list[Image]:
    return footage.shrunk(SIDE).pick(footage.spread(count))


@cached(id="describe-shots", version=1)
def describe_shots(shots: list[Footage], model: VisionLanguageModel, is_capable: bool, prompt: str) -> list[str]:
    count, usual, tokens = (3, FULL_PROMPT, FULL_TOKENS) if is_capable else (1, PLAIN_PROMPT, PLAIN_TOKENS)
    replies = model.ask_each([keyframes_of(shot, count) for shot in shots], prompt or usual, tokens)
    if blank := [reply for reply in replies if not whole_sentences(reply)]:
        raise ValueError(f"the model gave no caption: {blank[0][:80]!r}")
    return replies


def sentences_of(text: str) -> list[str]:
    return [part for part in SENTENCE_END.split(" ".join(text.split())) if re.search(r"\w", part)]


def whole_sentences(reply: str) -> list[str]:
    """Without the one that was cut off, repeats, and openings such as "The image depicts"."""
    sentences = sentences_of(reply.replace("**", ""))
    if sentences and not re.search(r"""[.!?]["”']?$""", last := sentences[-1]):
        sentences[-1:] = [] if sentences[1:] else [f"{last.rpartition(',')[0] or last}."]
    plain = (OPENING.sub("", sentence) for sentence in sentences)
    return list(dict.fromkeys(capitalised(sentence) for sentence in plain if re.search(r"\w", sentence)))


@cached(id="rate-sentences", version=1)
def rate_sentences(frames: Floats, sentences: Sequence[str], embedder: TextEmbedder) -> list[float]:
    """The cosine of each with the embedded frame that it fits best."""
    return (frames @ embedder.embed_texts(sentences).T).max(axis=0).tolist()


@cached(id="find-unsupported-sentences", version=1)
def doubt_sentences(footage: Footage, sentences: Sequence[str], judge: Judge) -> list[int]:
    """Which of them, counted from 0, the judge finds wrong."""
    listed = "\n".join(f"{number}. {sentence}" for number, sentence in enumerate(sentences, 1))
    doubts = judge.answer(keyframes_of(footage), CHECK_PROMPT.format(listed), Doubts)
    return [number - 1 for number in doubts.wrong_sentences]


def tags_in(caption: str) -> tuple[str, ...]:
    """The classes that it names, of things that can move."""
    labels = (label for _, label in mentions(caption, CLASS_NAMES) if label in MOVERS or label == "robot")
    return tuple(dict.fromkeys(labels))[:MAX_TAGS]


@cached(id="generate-tags", version=1)
def ask_for_tags(footage: Footage, caption: str, judge: Judge) -> tuple[str, ...]:
    nouns = judge.answer(keyframes_of(footage), TAG_PROMPT.format(caption), Tags).subjects
    cleaned = (" ".join(re.findall(r"[^\W\d_]+", noun.lower())) for noun in nouns)
    return tuple(dict.fromkeys(CLASS_NAMES.get(noun, noun) for noun in cleaned if noun))[:MAX_TAGS]
