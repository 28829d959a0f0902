"""What a generator was trained on and how it is sampled, and the file in which a user may change that."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from shotwright.errors import first_problem
from shotwright.media.picture import Size

SETTINGS_FILE = "shotwright.json"
LATENT_STEP = 4  # Wan's VAEs keep the first frame, then make one latent frame of every four
_WIDEST = 4  # a longer shape is squeezed to this, and stretched back afterwards

_OBJECT = TypeAdapter(dict[str, object])

Offload = Literal["auto", "none", "model", "group"]


class Rules(BaseModel):
    """The defaults are Wan2.1's at 480p."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    width: int = Field(default=832, ge=32, le=4096)
    height: int = Field(default=480, ge=32, le=4096)
    window: int = Field(default=81, ge=5, le=1001)
    overlap: int = Field(default=9, ge=1)
    fps: float = Field(default=16, ge=1, le=240)
    steps: int = Field(default=50, ge=1, le=1000)
    guidance: float = Field(default=5, ge=1)
    shift: float | None = Field(default=None, gt=0)  # None leaves the checkpoint's own
    negative_prompt: str = "blurry, overexposed, low quality, compression artefacts, subtitles, deformed, extra limbs"
    offload: Offload = "auto"

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.window % LATENT_STEP != 1 or self.overlap % LATENT_STEP != 1:
            raise ValueError("window and overlap must each be 4n+1 frames")
        if self.overlap >= self.window:
            raise ValueError("overlap must be less than window")
        return self

    def with_settings(self, name: str) -> Rules:
        """These rules, with whatever the settings file changes if the model is a folder that has one."""
        path = Path(name) / SETTINGS_FILE
        if not path.is_file():
            return self
        try:
            return Rules.model_validate(self.model_dump() | _OBJECT.validate_json(path.read_text("utf-8-sig")))
        except ValidationError as error:
            raise ValueError(f"{path}: {first_problem(error)}") from error

    def size_for(self, height: int, width: int, multiple: int) -> Size:
        """The picture's shape at the trained area or just under. Small ones are enlarged: the models fail on them."""
        area = self.width * self.height
        aspect = min(max(width / height, 1 / _WIDEST), _WIDEST)
        rows = max(1, round(math.sqrt(area / aspect) / multiple))
        columns = max(1, min(round(rows * aspect), area // (rows * multiple**2)))
        return columns * multiple, rows * multiple
