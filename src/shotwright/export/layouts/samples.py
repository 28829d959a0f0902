"""What every layout is made from: a main video with its words, and for a pair its source as the control."""

from dataclasses import dataclass
from pathlib import Path

from shotwright.export.rows import Listing, Row
from shotwright.media.container import open_video

TRAIN, VALIDATION = "train", "validation"


@dataclass(frozen=True)
class Sample:
    id: str
    split: str
    text: str
    video: Path
    control: Path | None
    mask: Path | None
    reference: Path | None
    row: Row

    @property
    def shape(self) -> tuple[int, int, int, float]:
        """Width, height, frames and rate. A pair that was made elsewhere has them only in its file."""
        if "frame_count" in self.row:
            return self.row["width"], self.row["height"], self.row["frame_count"], self.row["fps"]
        with open_video(self.video) as (container, stream):
            count = stream.frames or sum(packet.size > 0 for packet in container.demux(stream))
            return stream.codec_context.width, stream.codec_context.height, count, float(stream.average_rate or 0)


def sample_of(listing: Listing) -> Sample:
    row = listing.row
    files = {
        name: listing.files[path]
        for name in ("source_video", "mask_video", "reference_image")
        if (path := row.get(name))
    }
    return Sample(
        id=row["id"],
        split=row.get("split", TRAIN),
        text=row.get("instruction") or row.get("caption") or "",
        video=listing.files[row.get("edited_video") or row["video"]],
        control=files.get("source_video"),
        mask=files.get("mask_video"),
        reference=files.get("reference_image"),
        row=row,
    )
