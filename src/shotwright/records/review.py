"""What a person decided about items: to accept, reject or reword them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from shotwright.cache.digests import compute_sampled_digest, get_content_digest
from shotwright.errors import Refused, first_problem
from shotwright.files import write_text
from shotwright.records.base import Drop, Record
from shotwright.records.clips import Clip
from shotwright.records.edits import Edit
from shotwright.records.sequences import Sequence

REVIEW_FILE = "review.jsonl"
REJECTED = "rejected in review"
SEEN_LENGTH = 16

Reviewable = Clip | Edit | Sequence


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    id: str
    verdict: Literal["accept", "reject"] | None = None
    text: str | None = None  # an edit's instruction or a clip's caption; for a sequence, a line for each shot
    seen: str | None = None  # the digest of the video that was judged

    @property
    def label(self) -> str | None:
        """The value of a kept row's `review` field."""
        return "reworded" if self.text else "accepted" if self.verdict else None

    def applies_to(self, item: Reviewable) -> bool:
        """Another video under the same id has not been judged. But generating a pair again undoes no rejection."""
        if self.id != item.id:
            return False
        if self.seen is None or (self.verdict == "reject" and isinstance(item, Edit)):
            return True
        video = _get_judged_video(item)
        return any(self.seen == digest(video)[:SEEN_LENGTH] for digest in (get_content_digest, compute_sampled_digest))


class Review:
    """Of two decisions on one item, the later holds."""

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self.decisions = list(decisions)
        self._by_id: dict[str, list[Decision]] = defaultdict(list)
        for decision in self.decisions:
            self._by_id[decision.id].insert(0, decision)

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        path, decisions = folder / REVIEW_FILE, []
        for number, line in enumerate(path.read_bytes().splitlines() if path.is_file() else (), 1):
            try:
                if text := line.decode("utf-8-sig").strip():
                    decisions.append(Decision.model_validate_json(text))
            except (UnicodeError, ValidationError) as error:
                problem = first_problem(error) if isinstance(error, ValidationError) else "it is not UTF-8"
                raise Refused(f'"{path}", line {number}: {problem}.') from error
        return cls(decisions)

    def save(self, folder: Path) -> None:
        write_text(folder / REVIEW_FILE, (each.model_dump_json(exclude_none=True) + "\n" for each in self.decisions))

    def on(self, item: Record) -> Decision | None:
        if item.id not in self._by_id or not isinstance(item, Reviewable):
            return None
        return next((each for each in self._by_id[item.id] if each.applies_to(item)), None)

    def deciding(self, item: Reviewable, verdict: Any, text: Any) -> Review:
        """With this in place of what held for the item. Neither a verdict nor a text undoes it."""
        seen = get_content_digest(_get_judged_video(item))[:SEEN_LENGTH]
        decision = Decision(id=item.id, verdict=verdict, text=text, seen=seen)
        if decision.text:
            reworded(item, decision.text)  # which raises if it doesn't fit
        others = [each for each in self.decisions if not each.applies_to(item)]
        return Review([*others, decision] if decision.verdict or decision.text else others)

    def overruling(self, output: Record | Drop) -> Record | Drop:
        """A filter's output, unless that drops an accepted item."""
        if isinstance(output, Drop) and output.status == "filtered" and (decision := self.on(output.item)):
            return output.item if decision.verdict == "accept" else output
        return output

    def unmatched(self, items: Iterable[Record]) -> int:
        """How many decisions are on none of these."""
        return len(set(self.decisions) - {self.on(item) for item in items}) if self.decisions else 0


def decided(item: Reviewable, decision: Decision) -> Reviewable | Drop:
    try:
        item = reworded(item, decision.text) if decision.text else item
    except ValueError as error:
        return Drop(item, f"{REVIEW_FILE}: {error}", "failed")
    return Drop(item, REJECTED) if decision.verdict == "reject" else item


def text_of(item: Reviewable) -> str:
    if isinstance(item, Sequence):
        return "\n".join(caption or "" for caption in item.captions or [shot.caption for shot in item.shots])
    return item.instruction if isinstance(item, Edit) else item.caption or ""


def reworded(item: Reviewable, text: str) -> Reviewable:
    if not isinstance(item, Sequence):
        line = " ".join(text.split())
        return replace(item, instruction=line) if isinstance(item, Edit) else replace(item, caption=line)
    lines = tuple(filter(None, map(str.strip, text.splitlines())))
    if len(lines) != len(item.shots):
        raise ValueError(f"the sequence has {len(item.shots)} shots, and takes a line for each, not {len(lines)}")
    return replace(item, captions=lines)


def _get_judged_video(item: Reviewable) -> Path:
    return item.unfitted_video or item.edited_video if isinstance(item, Edit) else item.footage.path
