"""Where a graph starts."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from shotwright.curate.sources import find_sources
from shotwright.graph.declare import Kind, node
from shotwright.graph.settings import Choice, Host, Settings
from shotwright.models.profiles import OPEN_CLIP, PROFILES, ROLE_NAMES, RoleName, roles_with
from shotwright.models.roles import Embedder, TextEmbedder
from shotwright.records import Source


@node(Kind.VALUE, "input", id="ShotwrightSettings")
def settings(
    seed: Annotated[int, Field(ge=0, le=2**53 - 1)] = 0, profile: Literal["auto", "small", "large", "paper"] = "auto"
) -> Settings:
    """Hold the seed and the choice of models for everything downstream.

    seed: Decides every random choice, such as an instruction's wording.
    profile: Which models fill the roles. small runs on a CPU. large has permissively licensed generators, for a
        24 GB card. paper has the papers' own, some non-commercial. auto takes large only if it is downloaded and fits.
    """
    return Settings(seed, profile)


def _check_choice(widgets: dict[str, Any]) -> str | None:
    role, like = ROLE_NAMES[widgets["role"]], widgets["like"]
    if widgets["library"] == "open_clip" and role not in (Embedder, TextEmbedder):
        return "open_clip models are embedders"
    if like in PROFILES and role not in PROFILES[like]:
        return f"the {like} profile has no {widgets['role']}"
    return None if widgets["name"].strip() or like in PROFILES else "name is empty; give a hub id or a folder"


@node(Kind.VALUE, "input", id="ShotwrightUseModel", check=_check_choice)
def use_model(
    settings: Settings | None = None,
    role: RoleName = "text embedder",
    name: str = "",
    library: Literal["transformers", "open_clip"] = "transformers",
    like: Literal["this profile", "small", "large", "paper"] = "this profile",
) -> Settings:
    """Fill a role with another model than the profile's. Goes between Settings and Load Videos.

    role: The text embedder is SigLIP or CLIP. The embedder is DINOv2, or any open_clip model. A model that fills
        two roles, as VACE and Qwen3-VL do, is replaced in both.
    name: A hub id or a folder, with safetensors weights. Thresholds suit the profile's models, so check them.
    library: For an embedder, whose format it is in.
    like: The profile whose kind of model it is; for a role that this one lacks, large. With no name, that very model.
    """
    settings, chosen = settings or Settings(), ROLE_NAMES[role]
    if library == "open_clip":
        choices = [Choice(chosen, name, OPEN_CLIP)]
    elif home := PROFILES.get(like):
        choices = [Choice(each, name.strip() or None, home[chosen]) for each in roles_with(chosen, home)]
    else:
        choices = [Choice(chosen, name)]
    return replace(settings, choices=(*settings.choices, *choices))


@node(Kind.LOAD, "input", id="ShotwrightLoadVideos")
def load_videos(
    host: Host, settings: Settings | None = None, path: str = "", limit: Annotated[int, Field(ge=0)] = 0
) -> list[Source]:
    """List videos. Nothing is decoded until an export or a preview asks for it.

    path: A video, folder, glob or list (.txt, .csv, .jsonl) in the input or output folder. Empty is all inputs.
    limit: Take only the first so many, in order of name. 0 takes all.
    """
    inputs = host.inputs_or(path)
    sources = find_sources(inputs, [host.output] if host.output else [], host.source_registry)
    host.admit([path for s in sources for path in (s.path, s.mask_video) if path])  # a list may point anywhere
    return sources[: host.limit or limit or None]
