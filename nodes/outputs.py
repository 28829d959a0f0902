"""Where a graph ends."""

from collections.abc import Iterator

from shotwright.engine.run import Run
from shotwright.export.layouts.samples import TRAIN, VALIDATION
from shotwright.export.layouts.trainers import Layout
from shotwright.export.rows import Listing, list_item
from shotwright.export.training import list_training
from shotwright.graph.declare import Kind, Share, node
from shotwright.records import Case, Clip, Draft, Drop, Edit, Sequence, Trained
from shotwright.records.review import Reviewable, decided


@node(Kind.SINK, "output", id="ShotwrightExport")
def export(
    items: list[Clip | Draft | Edit | Sequence | Case | Trained],
    run: Run,
    folder: str = "shotwright",
    layout: Layout = "none",
    validation_share: Share = 0.0,
    prune: bool = False,
) -> Iterator[Listing | Drop]:
    """Run everything upstream, and write the manifest, the videos and a report.

    folder: A folder in the output folder. It must be new, empty, or this workflow's own.
    layout: Also write the dataset as this trainer or library reads it, in a folder of that name.
    validation_share: Of the sources, about so many go to a validation split, each with all its items.
    prune: Retire the items of sources that are absent from this run, and one-off edits of earlier runs. Off, a run
        that would shrink a finished build is refused.
    """
    ids = set()
    for record in items:
        if run.edit_ids and isinstance(record, Edit):
            record = run.edit_ids.assign_id(record, run.review)
        decision = run.review.on(record)
        item = decided(record, decision) if decision and isinstance(record, Reviewable) else record
        if isinstance(item, Drop):
            yield item
        elif isinstance(item, Draft):
            yield item.unfinished()
        elif item.id in ids:
            yield Drop(item, "two branches of the graph made an item with this id", "failed")
        else:
            ids.add(item.id)
            listing = list_training(item) if isinstance(item, Trained) else list_item(item)
            if decision and decision.label:
                listing.row["review"] = decision.label
            if validation_share and isinstance(item, Reviewable):
                # By source alone, so that no film is on both sides, and adding films moves none.
                is_held_out = run.random(f"split {item.source!a}").random() < validation_share
                listing.row["split"] = VALIDATION if is_held_out else TRAIN
            yield listing
