"""Ids for one-off edits, which accumulate in an output directory and so must not collide across runs."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from shotwright.cache.digests import get_content_digest
from shotwright.records.edits import Edit
from shotwright.records.review import Review


class EditIds:
    """The first request for a clip and task keeps the plain id. Each other request appends its digest."""

    def __init__(self, earlier_rows: Iterable[Mapping[str, Any]]) -> None:
        self._rows_by_id = {row["id"]: row for row in earlier_rows}

    def assign_id(self, edit: Edit, review: Review) -> Edit:
        digest = _compute_request_digest(edit)
        edit = replace(edit, request_digest=digest)
        suffixed_id = f"{edit.id}_{digest}"
        if suffixed_id in self._rows_by_id or self._is_taken(edit, review):
            return replace(edit, id=suffixed_id)
        return edit

    def _is_taken(self, edit: Edit, review: Review) -> bool:
        if not (row := self._rows_by_id.get(edit.id)):
            return False
        if "request_digest" in row:
            return row["request_digest"] != edit.request_digest
        # A row of 0.4.0 has only its instruction, which a review may have reworded.
        decision = review.on(edit)
        return row.get("instruction") not in (edit.instruction, decision and decision.text)


def _compute_request_digest(edit: Edit) -> str:
    """Hash what the user asked for: the instruction, the video, and any reference image or mask."""
    masks = (edit.clip.mask_video, edit.clip.drawn_masks) if edit.clip else ()
    digests = [get_content_digest(path) for path in (edit.path, edit.reference_image, *masks) if path]
    return hashlib.sha256(ascii([edit.instruction, *digests]).encode()).hexdigest()[:8]
