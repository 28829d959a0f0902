"""The node that stands for all that lies between a Take Item and its Put Item."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from shotwright.cache.decorator import cached
from shotwright.edits.drafts import pair_in
from shotwright.edits.handover import mask_file, masks_in, words_for, write_returned
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, node
from shotwright.guest.server import ComfyServer, Prompt
from shotwright.media.footage import Footage
from shotwright.models.backends import Backend
from shotwright.models.profiles import Cast, Ensemble
from shotwright.models.roles import SectionRunner
from shotwright.records import Clip, Edit, Task


@dataclass(frozen=True)
class Section(Ensemble):
    socket: ClassVar[str] = "SHOTWRIGHT_SECTION"

    cast: Cast = field(compare=False)  # the fields that compare are the key of its results
    titles: dict[str, str] = field(compare=False)
    prompt: Prompt
    dependencies: tuple[Path, ...]


class Runner(ComfyServer):
    def __init__(self, folder: str, revision: None) -> None:
        super().__init__(Path(folder))


def cast_for(checkout: Path) -> Cast:
    """As a big model, it has a group and a GPU to itself, and is started only for work that is not stored."""
    terms = "its own and its nodes'"
    return {
        SectionRunner: Backend(
            "ComfyUI", ".guest.section.Runner", terms, 24, ("comfyui_version.py",), checkout, id="comfyui/1"
        )
    }


@node(Kind.ITEM, "edits", id="ShotwrightSection")
def section(clip: Clip, run: Run, nodes: Section, comfyui: SectionRunner, task: Task = "style") -> Edit:
    """Send each clip through other packs' nodes.

    task: The kind of edit.
    """
    folder, instruction = run.files(run_section, clip.footage, mask_file(clip), words_for(clip), nodes, comfyui)
    return pair_in(folder, replace(clip, plan=None), task, instruction)


@cached(id="run-section", version=1)
def run_section(
    folder: Path, footage: Footage, masks: Path | None, text: str, nodes: Section, comfyui: SectionRunner
) -> str:
    taken = {"images": footage.frames(), "mask": masks_in(masks, footage), "fps": float(footage.fps), "text": text}
    put = comfyui.edit(nodes.prompt, nodes.titles, taken)
    write_returned(folder, footage, put["images"], put.get("mask"))
    return str(put["instruction"])
