"""A Goku-Edit model as graphs pass it on, and the card in which a checkpoint says what it was trained with."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from shotwright.errors import Refused, first_problem
from shotwright.goku_edit.options import Design
from shotwright.local_paths import find_model_path
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.generators.rules import LATENT_STEP, Rules
from shotwright.models.profiles import APACHE, QWEN_8B, TI2V_5B, Cast, Ensemble
from shotwright.models.roles import EditNetwork, InstructionEncoder, VideoCoder

FORMAT_VERSION = 1
CARD_FILE, CONFIG_FILE, CHECKPOINT_FOLDER = "card.json", "config.json", "checkpoint"
HOW_TO_TRAIN = (
    "Goku-Edit has no released weights. Train a checkpoint with `shotwright run train_goku_edit --input DATASET`, on "
    "a dataset from build_goku, and name its output folder here. The lucy_edit graph runs a released editor."
)

Encoder = Literal["qwen3-vl", "wan"]
Find = Callable[[Backend, str], Backend]  # the same kind of model, under the user's name for it

WAN = Backend(
    TI2V_5B.name, ".goku_edit.weights.WanStart", APACHE, 20, ("transformer/config.json",), id="goku-edit-from-wan/1"
)
CODER = Backend(TI2V_5B.name, "generators.wan_parts.WanCoder", APACHE, 2.8, ("vae/config.json",), id="wan-vae/1")
ENCODERS: dict[Encoder, Backend] = {
    "qwen3-vl": QWEN_8B,
    "wan": Backend(
        TI2V_5B.name,
        "generators.wan_parts.WanText",
        APACHE,
        11.4,
        ("text_encoder/config.json",),
        id="wan-text-encoder/1",
    ),
}
CHECKPOINT = Backend("Goku-Edit", ".goku_edit.weights.Checkpoint", "its trainer's", 25, (CARD_FILE,), id="goku-edit/1")


@dataclass(frozen=True)
class Shape:
    """Of the largest video that the model takes at once. Others keep their proportions at this area."""

    width: Annotated[int, Field(ge=32, le=4096)] = 1280
    height: Annotated[int, Field(ge=32, le=4096)] = 704
    frames: Annotated[int, Field(ge=5, le=1001)] = 121

    @property
    def rules(self) -> Rules:
        overlap = 9 if self.frames > 17 else 1
        return Rules(width=self.width, height=self.height, window=self.frames, overlap=overlap, fps=24)


def check_shape(widgets: dict[str, Any]) -> str | None:
    """A node's check of its shape, in which 0 leaves a value as it is."""
    if (frames := widgets["frames"]) and (frames < 5 or frames % LATENT_STEP != 1):
        return "frames must be 4n+1, such as 49, 81 or 121"
    return "width and height must be at least 32" if any(0 < widgets[s] < 32 for s in ("width", "height")) else None


class Origin(BaseModel):
    name: str  # a hub id, or a directory's base name; 0.4.0 wrote its full path
    revision: str | None

    @classmethod
    def of(cls, model: LazyModel) -> Self:
        return cls(name=model.backend.name, revision=model.revision)

    def found(self, like: Backend, find: Find, instead: str, checkpoint: Path) -> Backend:
        if instead.strip():
            return find(like, instead)
        try:
            backend = find(like, find_model_path(checkpoint, self.revision or "") or self.name)
        except Refused as error:
            raise Refused(f"It was trained with a model that is not here; name its new place. {error}") from error
        is_commit = not backend.path and re.fullmatch("[0-9a-f]{40}", self.revision or "")
        return replace(backend, pinned=self.revision) if is_commit else backend


class Card(BaseModel):
    format_version: int = FORMAT_VERSION
    steps: int = Field(ge=1)  # with those of the checkpoint that it started from
    shape: Shape
    vae: Origin
    encoder_kind: Encoder
    encoder: Origin


@dataclass(frozen=True)
class GokuModel(Ensemble):
    socket: ClassVar[str] = "SHOTWRIGHT_GOKU"

    design: Design
    shape: Shape
    encoder_kind: Encoder
    steps: int = 0  # that it has been trained for

    @property
    def encoding(self) -> str:
        """Models that agree in this can take each other's latents and text features."""
        sources = (self.cast[role].path or self.cast[role].name for role in (VideoCoder, InstructionEncoder))
        return " ".join(map(str, (*sources, self.encoder_kind, self.design.mask_scale, self.shape)))

    def check_encoding(self, made_for: str) -> None:
        if made_for != self.encoding:
            raise Refused("its items were encoded for another model; link the same one to both nodes")


def new_model(design: Design, shape: Shape, kind: Encoder, wan: str, qwen: str, find: Find) -> GokuModel:
    """Empty names are the published models."""
    encoder = find(ENCODERS[kind], wan if kind == "wan" else qwen)
    cast: Cast = {EditNetwork: find(WAN, wan), VideoCoder: find(CODER, wan), InstructionEncoder: encoder}
    return GokuModel(cast, design, shape, kind)


def open_checkpoint(folder: Path, wan: str, qwen: str, find: Find) -> GokuModel:
    """Or a training's output folder. Empty names are the models that it was trained with."""
    folder = folder / CHECKPOINT_FOLDER if (folder / CHECKPOINT_FOLDER).is_dir() else folder
    if not (folder / CARD_FILE).is_file():
        raise Refused(f'"{folder}" holds no finished checkpoint. {HOW_TO_TRAIN}')
    try:
        text = (folder / CARD_FILE).read_text("utf-8-sig")
        if (version := _Versioned.model_validate_json(text).format_version) != FORMAT_VERSION:
            raise Refused(f'"{folder}" was written by a newer Shotwright (format {version}).')
        card = Card.model_validate_json(text)
        design = TypeAdapter(Design).validate_json((folder / CONFIG_FILE).read_text("utf-8-sig"))
        card.shape.rules  # noqa: B018 - which checks the length
    except (OSError, ValueError) as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise Refused(f'The checkpoint in "{folder}" can\'t be read: {problem}.') from error
    kind = card.encoder_kind
    cast: Cast = {
        EditNetwork: replace(CHECKPOINT, name=f"Goku-Edit at step {card.steps}", path=folder),
        VideoCoder: card.vae.found(CODER, find, wan, folder),
        InstructionEncoder: card.encoder.found(ENCODERS[kind], find, wan if kind == "wan" else qwen, folder),
    }
    return GokuModel(cast, design, card.shape, kind, card.steps)


class _Versioned(BaseModel):
    format_version: int
