"""Golden cache keys. A failure here means that users' caches would miss, or serve a stale result.

After a deliberate change, increase the function's `version` and run `python tests/unit/test_cache_keys.py`.
"""

import dataclasses
import json
import pkgutil
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np
import pytest
from pydantic import BaseModel

import shotwright
from shotwright.cache.decorator import CACHED_FUNCTIONS, cached
from shotwright.cache.serialization import get_field_types
from shotwright.curate.fitting import Shape
from shotwright.edits.garments import Top
from shotwright.edits.materials import Material
from shotwright.edits.pairs import Scene
from shotwright.edits.recolour import Recolouring
from shotwright.engine.keys import make_call_key, result_key
from shotwright.engine.run import Run
from shotwright.engine.store import Store
from shotwright.goku_edit import card
from shotwright.goku_edit.options import Design, Guidance, Objective, Recipe, Sampling
from shotwright.graph.registry import all_nodes
from shotwright.guest.section import Section
from shotwright.media.encode import encode_footage
from shotwright.media.footage import Footage
from shotwright.models import profiles
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.roles import Detection
from shotwright.narrative.directing import Brief
from shotwright.perception.objects import Sighting
from shotwright.records import Inputs, Layout, Target

GOLDEN_FILE = Path(__file__).parents[1] / "fixtures/cache_keys.json"


def list_cached_functions():
    all_nodes()
    for module in pkgutil.walk_packages(shotwright.__path__, "shotwright."):
        if module.name.split(".")[1] in ("edits", "guest", "perception"):  # some are used only by ComfyUI's bridges
            import_module(module.name)
    return {function: spec for function, spec in CACHED_FUNCTIONS.items() if function.__module__.startswith("shotw")}


def list_backends():
    casts = (*profiles.PROFILES.values(), card.ENCODERS)
    constants = (value for module in (profiles, card) for value in vars(module).values() if isinstance(value, Backend))
    return {*constants, *(backend for cast in casts for backend in cast.values())}


def describe_type(hint):
    """Return the structure of a type, with no class or field name in it."""
    if (field_types := get_field_types(hint)) is not None:
        return "(" + " ".join(map(describe_type, field_types.values())) + ")"
    if (origin := get_origin(hint)) is np.ndarray or getattr(origin or hint, "__name__", "") == "NDArray":
        return "array"
    if origin is Literal or not get_args(hint):
        return {int: "int", float: "float", bool: "bool", str: "str", type(None): "none"}.get(hint, "_")
    return "[" + " ".join(map(describe_type, get_args(hint))) + "]"


def make_example_arguments(directory):
    """Return a value of each type that is passed to a cached function. Fields differ, so that a swap shows."""
    a, b, c, d = files = [directory / name for name in "abcd"]
    for file in files:
        file.write_text(file.name * 1000)
    footage = Footage(
        path=a, start_frame=1, end_frame=9, size=(64, 32), index=None, crop=(2, 4, 6, 8), rate=Fraction(5, 2), length=3
    )
    material = Material(tint=(1.0, 2.0), spread=3.0, shades=(4.0, 5.0, 6.0))
    top = Top(material=material, own=((7.0,),), others=((8.0,),))
    detection = Detection(label="dog", confidence=0.5, box=(1.0, 2.0, 3.0, 4.0))
    guidance = Guidance(s_e=1.0, s_m=2.0, s_text=3.0, start=0.25, end=0.5, every=4)
    objective = Objective(mask_weight=0.5, text_dropout=0.25, coupling_dropout=0.75, shift=2.0)
    return {
        "file": a,
        "array": np.arange(6, dtype=np.float32).reshape(2, 3),
        "footage": footage,
        "scene": Scene(footage=footage, edited=b, masks=(c,), audio=True),
        "fit": Shape(size=(8, 4), fps=1, max_frames=2, min_frames=3, max_enlargement=1.5),
        "recoloring": Recolouring(reason="none", colours=("red",), material=material, light=0.5, top=top),
        "layout": Layout(size=(8, 4), picks=(0, 2), windows=((0, 1),)),
        "latents": Inputs(source=a, text=b, no_text=c, reference=d),
        "sampling": Sampling(guidance=guidance, steps=5, shift=6.0, attention="flash", kernels="fused"),
        "section": Section(cast={}, titles={}, prompt={"1": {"class_type": "Blur"}}, dependencies=(a,)),
        "caption draft": Brief(footage=footage, draft="A dog.", present=("dog",)),
        "detections": Sighting(frame_offset=1, detections=[detection], speeds=[2.0]),
        "target": Target(label="dog", words="brown dog"),
        "architecture 1": Design(mask_scale=2, has_mask_branch=False, aligns_rope=True, isolates_conditions=True),
        "architecture 2": Design(mask_scale=2, has_mask_branch=True, aligns_rope=False, isolates_conditions=True),
        "training": Recipe(
            steps=1,
            batch_size=2,
            learning_rate=0.5,
            pass_size=3,
            lora_rank=4,
            in_bfloat16=True,
            warm_up=0.25,
            weight_decay=0.125,
            max_gradient_norm=2.0,
            seed=5,
            objective=objective,
        ),
        "hub model": LazyModel(dataclasses.replace(profiles.DINO, pinned="0" * 40)),
        "local model": LazyModel(profiles.TRANSNET.named("a", directory)),
    }


def compute_golden_values():
    with TemporaryDirectory() as directory:
        examples = make_example_arguments(Path(directory))
        arguments = {name: result_key(value) for name, value in examples.items()}
        arguments["whole call"] = make_call_key(encode_footage, (None, examples["footage"], 18), {})
    functions = {
        spec.id: f"{spec.version} {describe_type(get_type_hints(function)['return'])}"
        for function, spec in list_cached_functions().items()
        if not function.__module__.startswith("shotwright.comfy")
    }
    models = sorted({backend.id for backend in list_backends()})
    return {"arguments": arguments, "functions": dict(sorted(functions.items())), "models": models}


@pytest.mark.parametrize("section", ["arguments", "functions", "models"])
def test_keys_ids_versions_and_result_layouts_match_golden_file(section):
    assert compute_golden_values()[section] == json.loads(GOLDEN_FILE.read_bytes())[section]


def test_every_record_argument_has_golden_example(tmp_path):
    def list_record_types(hint):
        if isinstance(hint, list):  # the parameters of a Callable
            return []
        record_types = [hint] if get_field_types(hint) is not None else []
        return record_types + [nested for argument in get_args(hint) for nested in list_record_types(argument)]

    covered = {type(value) for value in make_example_arguments(tmp_path).values()} | {Detection}
    parameters = (item for function in list_cached_functions() for item in get_type_hints(function).items())
    used = {record for name, hint in parameters if name != "return" for record in list_record_types(hint)}
    assert used and used <= covered


def test_ids_are_unique():
    ids = [spec.id for spec in list_cached_functions().values()]
    assert len(set(ids)) == len(ids) > 100
    loaders = {(backend.id, backend.loader) for backend in list_backends()}
    assert len(dict(loaders)) == len(loaders) and "" not in dict(loaders)


def define_function(name, field_names, calls, version=1):
    """Return a cached function, and its record type, under any Python names."""
    record = dataclasses.make_dataclass(name.title(), [(field, int, 0) for field in field_names], frozen=True)
    outer = type("Outer", (BaseModel,), {"__annotations__": {f"{name}_items": list[record | None]}})

    def function(directory, argument):
        calls.append(name)
        return outer(**{f"{name}_items": [argument, None]})

    function.__name__ = function.__qualname__ = name
    function.__annotations__ = {"return": outer}
    return cached(id="example", version=version)(function), record


def call_cached(store, function, argument, writes_files):
    result = Run(store).files(function, argument)[1] if writes_files else Run(store).once(function, None, argument)
    return next(iter(vars(result).values()))[0]


@pytest.mark.parametrize("writes_files", [False, True])
def test_renamed_function_and_fields_hit_cache_with_same_values(tmp_path, writes_files):
    calls = []
    with Store(tmp_path) as store:
        for name, field_names in ("old", ["place", "size"]), ("new", ["index", "size"]):
            function, record = define_function(name, field_names, calls)
            assert call_cached(store, function, record(3, 4), writes_files) == record(3, 4)
    assert calls == ["old"]


@pytest.mark.parametrize("writes_files", [False, True])
def test_reordered_fields_and_new_version_miss_cache(tmp_path, writes_files):
    calls = []
    with Store(tmp_path) as store:
        for name, field_names, version in ("first", "xy", 1), ("reordered", "yx", 1), ("newer", "yx", 2):
            function, record = define_function(name, field_names, calls, version)
            assert call_cached(store, function, record(3, 4), writes_files) == record(3, 4)
    assert calls == ["first", "reordered", "newer"]


def test_keywords_and_defaults_give_same_key_as_positions():
    keys = [((None, "clip", 18, True), {}), ((None, "clip", 18), {}), ((None, "clip"), {"crf": 18})]
    assert len({make_call_key(encode_footage, *key) for key in keys}) == 1


def test_undecorated_function_is_rejected(tmp_path):
    with Store(tmp_path) as store, pytest.raises(TypeError, match="must be decorated with @cached"):
        Run(store).once(len, "text")


if __name__ == "__main__":
    GOLDEN_FILE.write_text(json.dumps(compute_golden_values(), indent=1) + "\n")
