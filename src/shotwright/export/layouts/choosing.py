"""Which layout an Export asks for, whether its items can fill it, and all its files."""

from pathlib import Path

from shotwright.errors import Refused
from shotwright.export.card import CARD_FILE
from shotwright.export.layouts.samples import sample_of
from shotwright.export.layouts.trainers import LAYOUTS
from shotwright.export.layouts.writing import Content
from shotwright.export.rows import Listing
from shotwright.graph.plan import Step

ENCODERS = {"CLIPS": "Encode Clips", "SEQUENCES": "Encode Sequences", "EDITS": None}


def check_layout(export: Step) -> None:
    if (layout := export.values.get("layout")) not in LAYOUTS:
        return
    (before,) = export.upstream
    kind = before.node.output or ""
    if kind not in ENCODERS or (layout == "goku-2m" and kind != "EDITS"):
        raise Refused(f'"{export.title}" is given {kind}, which the layout {layout} has no place for.')
    if (encoder := ENCODERS[kind]) and encoder not in before.passed:
        raise Refused(f'The layout {layout} needs videos. Put {encoder} before "{export.title}".')


def layout_files(export: Step, listings: list[Listing], documents: dict[str, str], folder: Path) -> dict[str, Content]:
    if (layout := export.values.get("layout")) not in LAYOUTS or not listings:
        return {}
    samples, files = list(map(sample_of, listings)), dict[str, Content]({"README.md": documents[CARD_FILE]})
    for split in dict.fromkeys(sample.split for sample in samples):
        files.update(LAYOUTS[layout]([sample for sample in samples if sample.split == split], split, folder / layout))
    return {f"{layout}/{name}": content for name, content in files.items()}
