"""A run's items as cards to page through and review. It knows no server; a host serves what it gives."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from shotwright.engine.ledger import Account
from shotwright.errors import BadVideo
from shotwright.export.rows import Row, clip_of, footage_of, media_of
from shotwright.media.decode import stream_video
from shotwright.media.footage import Footage
from shotwright.records import Case, Drop, Edit, Record, Sequence
from shotwright.records.review import REJECTED, Review, Reviewable, text_of

PAGE = 4
LABELS = {"video": "video", "source_video": "before", "edited_video": "after", "mask_video": "mask"}
LABELS |= {"predicted_mask_video": "mask", "reference_image": "reference"}


@dataclass(frozen=True)
class Shown:
    item: Record
    drop: Drop | None = None
    dropped_at: str = ""
    can_be_kept: bool = True


class Gallery:
    def __init__(self, kept: Iterable[Record], accounts: Iterable[Account], folder: Path | None = None) -> None:
        """folder: The build's, which holds its review. A preview has none."""
        self.folder = folder
        dropped = [
            Shown(drop.item, drop, account.step.title, _can_be_kept(drop, account))
            for account in reversed(list(accounts))  # those that came furthest are most worth a look
            for drop in account.drops
        ]
        self._shown = [*map(Shown, kept), *dropped]

    def page(self, side: str, page: int) -> Row:
        """side: "kept", "dropped", or "at " and a node's title."""
        sides: dict[str, list[int]] = {"kept": [], "dropped": []}
        for number, shown in enumerate(self._shown):
            for name in ("dropped", f"at {shown.dropped_at}") if shown.drop else ("kept",):
                sides.setdefault(name, []).append(number)
        numbers, review = sides.get(side, []), self._review()
        return {
            "sides": [[name, len(own)] for name, own in sides.items()],
            "pages": -(-len(numbers) // PAGE),
            "cards": [self._card(number, review) for number in numbers[page * PAGE :][:PAGE]],
        }

    def media(self, number: int) -> dict[str, Path | Footage]:
        item = self._shown[number].item
        files = media_of(item)
        paths = {label: path for field, label in LABELS.items() if (path := files.get(field))}
        if "mask" in paths and _covers_all(paths["mask"]):
            del paths["mask"]  # it would only tint the whole picture
        media: dict[str, Path | Footage] = dict(paths)
        footage = footage_of(item)
        if footage and footage.start_frame < footage.end_frame and not media.keys() & {"video", "after"}:
            media = {"video": footage} | media
        return media

    def decide(self, number: int, verdict: Any, text: Any) -> Row:
        """Raises ValueError for what can't be decided."""
        shown = self._shown[number]
        if not (self.folder and shown.can_be_kept and isinstance(shown.item, Reviewable)):
            raise ValueError("this item can't be reviewed")
        review = self._review().deciding(shown.item, verdict, text)
        review.save(self.folder)
        return self._card(number, review)

    def _review(self) -> Review:
        return Review.of_folder(self.folder) if self.folder else Review()

    def _card(self, number: int, review: Review) -> Row:
        shown = self._shown[number]
        item, drop, footage = shown.item, shown.drop, footage_of(shown.item)
        decision = review.on(item)
        where = f"{item.source}, frames {footage.start_frame} to {footage.end_frame}" if footage else item.source
        return {
            "number": number,
            "where": f"{item.entry.id} by {item.entry.method}" if isinstance(item, Case) else where,
            "media": list(self.media(number)),
            "tag": item.track if isinstance(item, Sequence) else item.planned_task,
            "text": (decision and decision.text) or _text(item),
            "caption": clip.caption if isinstance(item, Edit) and (clip := clip_of(item)) else None,
            "scores": {name: f"{score:.3g}" for name, score in item.scores.items()},
            "faults": list(item.faults) if isinstance(item, Edit) else [],
            "drop": drop and {"node": shown.dropped_at, "status": drop.status, "reason": drop.reason},
            "can_review": bool(self.folder) and shown.can_be_kept and isinstance(item, Reviewable),
            "verdict": decision and decision.verdict,
            "rewording": decision and decision.text,
        }


def _covers_all(mask_video: Path) -> bool:
    with suppress(BadVideo, OSError):  # a pair that was dropped for its mask still has a card
        return any(frame.min() > 127 for frame in islice(stream_video(mask_video), 1))
    return False


def _can_be_kept(drop: Drop, account: Account) -> bool:
    return drop.status == "filtered" and (account.step.node.is_filter or drop.reason == REJECTED)


def _text(item: Record) -> str:
    if isinstance(item, Case):
        return item.entry.instruction or "\n".join(item.entry.shot_prompts)
    return text_of(item) if isinstance(item, Reviewable) else ""
