"""The vision-language and judge roles, for any model that can carry on a conversation about pictures."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from shotwright.media.arrays import Image

TRIES = 3
ANSWER_TOKENS = 1024
LONG_TOKENS = 4096  # once a reply has run out of room, as one does that thinks first
QUOTED_CHARACTERS = 2000  # of a bad reply, when it is shown to the model again
NAMED_PROBLEMS = 5
# The opening tag may be part of the prompt, and the closing one may never have been reached.
THINKING = re.compile(r"\A.*</(?:think|thinking|thought)>|\A\s*<(?:think|thinking|thought)>.*", re.DOTALL)
OBJECT_START = re.compile(r'\{\s*["}]')


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool

    @property
    def said(self) -> str:
        return THINKING.sub("", self.text, count=1).strip()

    @property
    def wants_room(self) -> bool:
        """More room would not help a model that is stuck on white space."""
        return self.cut_off and not self.text[-16:].isspace()


class Chat(ABC):
    @abstractmethod
    def complete(
        self, images: Sequence[Image], turns: Sequence[str], max_tokens: int, form: type[BaseModel] | None = None
    ) -> Completion:
        """The model's next turn. The turns so far are the user's and its own by turns; the images open the first."""

    def complete_each(self, sets: Sequence[Sequence[Image]], turns: Sequence[str], max_tokens: int) -> list[Completion]:
        return [self.complete(images, turns, max_tokens) for images in sets]

    def ask(self, images: Sequence[Image], prompt: str, max_tokens: int) -> str:
        return self.ask_each([images], prompt, max_tokens)[0]

    def ask_each(self, sets: Sequence[Sequence[Image]], prompt: str, max_tokens: int) -> list[str]:
        replies = self.complete_each(sets, [prompt], max_tokens)
        for number, reply in enumerate(replies):
            if reply.wants_room and len(reply.said) < max_tokens:  # under a letter a token: the rest went on thinking
                replies[number] = self.complete(sets[number], [prompt], max_tokens + LONG_TOKENS)
        return [reply.said for reply in replies]

    def answer[Reply: BaseModel](self, images: Sequence[Image], prompt: str, form: type[Reply]) -> Reply:
        schema = json.dumps(form.model_json_schema(), ensure_ascii=False)
        turns = [f"{prompt}\n\nReply with one JSON object, and nothing else, that fits this JSON Schema:\n{schema}"]
        max_tokens = ANSWER_TOKENS
        for _ in range(TRIES):
            reply = self.complete(images, turns, max_tokens, form)
            try:
                return form.model_validate_json(_last_object(reply.said))
            except ValidationError as error:
                fault = "; ".join(map(_describe, error.errors()[:NAMED_PROBLEMS]))
            except (ValueError, RecursionError) as error:
                fault = "it was cut off, so it must be shorter" if reply.cut_off else f"it is not valid JSON ({error})"
            if reply.wants_room:
                max_tokens = LONG_TOKENS
            quoted = reply.said[:QUOTED_CHARACTERS] or "(nothing)"
            turns = [*turns, quoted, f"That reply can't be used: {fault}. Send only the corrected JSON object."]
        raise ValueError(f"the model gave no usable {form.__name__} in {TRIES} tries; of the last, {fault}")


def as_messages(pictures: Sequence[dict[str, Any]], turns: Sequence[str]) -> list[dict[str, Any]]:
    """The turns as chat templates and servers both take them."""
    first = {"role": "user", "content": [*pictures, {"type": "text", "text": turns[0]}]}
    return [first, *({"role": "user" if n % 2 else "assistant", "content": turn} for n, turn in enumerate(turns[1:]))]


def _last_object(text: str) -> str:
    """Models wrap it in fences and remarks. A broken object is an error, lest a part of it pass for the whole."""
    found, end = "", 0
    while start := OBJECT_START.search(text, end):
        _, end = json.JSONDecoder().raw_decode(text, start.start())
        found = text[start.start() : end]
    if not found:
        raise ValueError("there is no object in it")
    return found


def _describe(problem: Any) -> str:
    return f"{'.'.join(map(str, problem['loc'])) or 'the object'}: {problem['msg']}"
