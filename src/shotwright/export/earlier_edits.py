"""The one-off edits of earlier runs, which stay in the output directory beside those of this run."""

import dataclasses
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from shotwright.export.rows import MEDIA_FIELDS, MEDIA_FOLDER, Listing, Row, get_row_order, media_of
from shotwright.files import absolute, is_within
from shotwright.records import Edit
from shotwright.records.edit_ids import EditIds
from shotwright.records.review import REJECTED, Review, reworded, text_of

REQUIRED_FIELDS = {"id", "source", "task", "instruction"}
EDIT_MEDIA_FIELDS = set(MEDIA_FIELDS) & {field.name for field in dataclasses.fields(Edit)}


class EarlierEdits:
    def __init__(self, directory: Path, manifest: Iterable[Row], dropped: Iterable[Row]) -> None:
        self._directory = directory
        self._kept = [row for row in manifest if row.keys() >= REQUIRED_FIELDS]
        # These keep their ids too, or the rejection would pass to the next request.
        self._rejected = [row for row in dropped if row.keys() >= REQUIRED_FIELDS and row.get("reason") == REJECTED]
        self.ids = EditIds([*self._rejected, *self._kept])

    def merge(
        self, listings: list[Listing], dropped: list[Row], review: Review, node_title: str
    ) -> tuple[list[Listing], list[Row]]:
        """Return this run's `listings` and `dropped` rows plus the earlier edits, to which `review` is applied."""
        current_ids = {listing.item.id for listing in listings} | {r["id"] for r in dropped if r["reason"] == REJECTED}
        listings, dropped = [*listings], [*dropped, *(row for row in self._rejected if row["id"] not in current_ids)]
        for row in (row for row in self._kept if row["id"] not in current_ids):
            edit = self._restore_edit(row)
            if not edit:
                continue
            decision = review.on(edit)
            if decision and decision.verdict == "reject":
                fields = {field: value for field, value in row.items() if field not in MEDIA_FIELDS}
                dropped.append(fields | {"node": node_title, "status": "filtered", "reason": REJECTED})
                continue
            if decision and decision.label:
                edit = replace(edit, instruction=text_of(reworded(edit, decision.text or edit.instruction)))
                row["review"] = decision.label
            files = {field: path for field, path in media_of(edit).items() if path}
            row |= {"instruction": edit.instruction} | {f: None for f in MEDIA_FIELDS if f in row and f not in files}
            listings.append(Listing(row, {row[field]: path for field, path in files.items()}, edit))
        return sorted(listings, key=lambda listing: get_row_order(listing.row)), sorted(dropped, key=get_row_order)

    def _restore_edit(self, row: Row) -> Edit | None:
        """Return None if the user has deleted the edited video."""
        paths = {field: absolute(self._directory / row[field]) for field in EDIT_MEDIA_FIELDS if row.get(field)}
        files = {
            field: path
            for field, path in paths.items()
            if is_within(path, self._directory / MEDIA_FOLDER) and path.is_file()
        }
        if "edited_video" not in files:
            return None
        fields: dict[str, Any] = {"source_video": None, "mask_video": None} | files
        fields |= {field: row[field] for field in REQUIRED_FIELDS}
        return Edit(clip=None, scores=row.get("scores", {}), faults=tuple(row.get("faults", ())), **fields)
