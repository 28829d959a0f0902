"""Edits of one object that are made from the footage's own pixels, as files."""

from pathlib import Path

from shotwright.cache.decorator import cached
from shotwright.edits.pairs import Scene, write_edit
from shotwright.edits.recolour import Recolouring, plan_recolour, recolour
from shotwright.edits.room import Offset, room_to_move
from shotwright.edits.shift import shift_subject
from shotwright.media.encode import read_mask_video
from shotwright.media.footage import Footage
from shotwright.models.roles import Remover
from shotwright.perception.outlines import breaks_off
from shotwright.perception.tracks import read_masks, views_of

FLYING = ("airplane", "balloon", "bird", "butterfly", "drone", "frisbee", "helicopter", "hot air balloon", "kite")


@cached(id="erase-subject", version=1)
def erase_subject(folder: Path, scene: Scene, masks: Path, seed: int, remover: Remover) -> float | None:
    """Returns the share of the fill that had to be made up, if the remover knows it."""
    removal = remover.remove(scene.frames(), read_masks(masks), scene.fps, seed)
    write_edit(folder, scene, removal.frames, removal.changed)
    return removal.unseen_share


@cached(id="detect-track-gap", version=1)
def loses_subject(masks: Path) -> bool:
    return breaks_off(read_masks(masks))


@cached(id="find-valid-translations", version=1)
def find_room(footage: Footage, masks: Path, label: str) -> dict[str, Offset]:
    return room_to_move(read_masks(masks), label in FLYING, footage.stream())


@cached(id="place-subject", version=1)
def place_subject(folder: Path, scene: Scene, masks: Path, plate: Path, hole: Path, offset: Offset) -> None:
    erased = scene.after(plate, hole).frames()
    write_edit(folder, scene, *shift_subject(scene.frames(), read_masks(masks), erased, read_mask_video(hole), offset))


@cached(id="plan-recoloring", version=1)
def study_colours(footage: Footage, masks: Path, label: str, part: str) -> Recolouring:
    return plan_recolour(views_of(footage, read_masks(masks), 5), label == "person", part)


@cached(id="recolor-subject", version=1)
def dye_subject(folder: Path, scene: Scene, masks: Path, recolouring: Recolouring, colour: str) -> None:
    write_edit(folder, scene, *recolour(scene.frames(), read_masks(masks), recolouring, colour))
