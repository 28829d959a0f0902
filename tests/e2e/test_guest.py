"""Graphs with nodes of ComfyUI and of other packs, run headless on a real ComfyUI."""

from pathlib import Path

import numpy as np
import psutil
import pytest

from comfy_server import node
from helpers import build, by_title, run_record, save, write_film
from scaling import wait_until
from shotwright.api import prepare
from shotwright.errors import Refused, Stopped
from shotwright.graph.widgets import name_values
from shotwright.guest.server import END, START
from shotwright.media.decode import read_video
from shotwright.media.stills import write_image

PACK = """
import os


class Tint:
    RETURN_TYPES, FUNCTION = ("IMAGE", "STRING"), "tint"

    @classmethod
    def INPUT_TYPES(cls):
        numbers = {"seed": ("INT", {}), "inverted": ("BOOLEAN", {})}
        return {"required": {"images": ("IMAGE",), "colour": ("IMAGE",), **numbers}}

    def tint(self, images, colour, seed, inverted):
        if len(images) == 11:
            raise ValueError("eleven")
        if len(images) == 12:
            os.abort()
        images = (1 - images if inverted else images) * colour[0, 0, 0]
        return images[: 5 if len(images) == 13 else None], f"Tint it, as number {seed}."


NODE_CLASS_MAPPINGS = {"Tint": Tint}
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, comfyui):
    """The real one's code, with a pack and an input of our own."""
    folder = tmp_path_factory.mktemp("ComfyUI")
    for path in Path(comfyui).iterdir():
        if path.suffix == ".py":
            (folder / path.name).write_bytes(path.read_bytes())
        elif path.name not in ("custom_nodes", "input"):
            (folder / path.name).symlink_to(path)
    for name in ("custom_nodes", "input"):
        (folder / name).mkdir()
    (folder / "custom_nodes/tint.py").write_text(PACK)
    write_image(folder / "input/colour.png", np.full((8, 8, 3), (255, 255, 0), np.uint8))
    return folder


LOADING = {
    "1": node("LoadVideo", file="film.mp4"),
    "2": node("ShotwrightFromVideo", video=["1", 0]),
    "3": node("ShotwrightSplitShots", sources=["2", 0]),
}
SAVING = {
    "7": node("ShotwrightToVideo", items=["6", 0], index=0),
    "8": node("SaveVideo", video=["7", 0], filename_prefix="video/trip", format="auto", codec="auto"),
}
SECTION = {
    "4": node("ShotwrightTakeItem", clips=["3", 0], index=0),
    "5": node("ImageInvert", image=["4", 1]),
    "6": node("ShotwrightPutItem", item=["4", 0], images=["5", 0], task="style", instruction="Make it a negative."),
}


def editor_file(prompt, values):
    """As the editor saves it, with widgets by position."""
    nodes, links = [], []
    for id, own in prompt.items():
        inputs = []
        for name, value in own["inputs"].items():
            if isinstance(value, list):
                links.append([len(links) + 1, int(value[0]), value[1], int(id), len(inputs), "*"])
                inputs.append({"name": name, "link": len(links)})
        plain = [value for value in own["inputs"].values() if not isinstance(value, list)]
        nodes.append(
            {"id": int(id), "type": own["class_type"], "inputs": inputs, "widgets_values": values.get(id, plain)}
        )
    return {"nodes": nodes, "links": links}


def test_a_section_runs_on_every_clip_with_the_same_accounting_and_resume(checkout, tmp_path):
    film = write_film(tmp_path / "film.mp4", [20, 11, 12, 13, 16])
    tinted = {
        "9": node("LoadImage", image="colour.png"),
        "10": node("Tint", images=["5", 0], colour=["9", 0]),
        "6": node("ShotwrightPutItem", item=["4", 0], images=["10", 0], instruction=["10", 1], mask=["4", 3]),
        "11": node("PreviewImage", images=["10", 0]),
    }
    values = {"10": [7, "randomize", True], "9": ["colour.png", "image"], "6": ["alter", ""]}
    graph = save(tmp_path / "graph.json", editor_file(LOADING | SECTION | SAVING | tinted, values))

    def run(source):
        return build(graph, source, tmp_path / "out", "Tint.inverted=false", comfyui=checkout, workers=2)

    outcome = run(film)
    assert [(row["start_frame"], row["task"], row["instruction"]) for row in outcome.manifest] == [
        (start, "alter", "Tint it, as number 7.") for start in (0, 56)
    ]
    wanted = (255 - read_video(film, 56)) * np.array([1, 1, 0])
    assert np.abs(read_video(outcome.folder / outcome.manifest[1]["edited_video"]) - wanted).mean() < 5
    reasons = [row["reason"] for row in outcome.failed]
    assert ["Tint: eleven" in reasons[0], "ComfyUI died" in reasons[1], "but 5 of 160x96" in reasons[2]] == [True] * 3
    assert (
        by_title(outcome.run)["Put Item"]["in"] == 5
        and run_record(outcome.folder)["graph"]["10"]["class_type"] == "Tint"
    )
    wait_until(lambda: not [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(checkout)], 10)

    (tmp_path / "good.csv").write_text("path,start_seconds\nfilm.mp4,2.333\n")
    again = run(tmp_path / "good.csv")
    assert [model["loads"] for model in again.run["models"]] == [0] and len(again.manifest) == 1
    write_image(checkout / "input/colour.png", np.full((8, 8, 3), (0, 255, 255), np.uint8))
    changed = run(tmp_path / "good.csv")
    assert read_video(changed.folder / changed.manifest[0]["edited_video"])[..., 0].mean() < 10


def test_a_section_that_comfyui_refuses_stops_the_run_with_its_words(checkout, videos, tmp_path):
    wrong = {"5": node("ImageScaleBy", image=["4", 1], upscale_method="magic", scale_by=1)}
    graph = save(tmp_path / "graph.json", LOADING | SECTION | SAVING | wrong)
    with pytest.raises(Stopped, match=r'"ImageScaleBy": Value not in list.*magic'):
        build(graph, videos, tmp_path / "out", comfyui=checkout)


def test_load_video_and_save_video_need_no_comfyui(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_film(tmp_path / "input/film.mp4", [20, 16])
    graph = LOADING | SAVING | {"7": node("ShotwrightToVideo", items=["3", 0], index=0)}
    (outcome,) = prepare(save(tmp_path / "graph.json", editor_file(graph, {}))).run()
    assert outcome.folder == tmp_path / "output/video/trip"
    assert [len(read_video(outcome.folder / row["video"])) for row in outcome.manifest] == [20, 16]


@pytest.mark.parametrize(
    ("change", "has_comfyui", "message"),
    [
        ({}, False, '"ImageInvert", which the runner doesn.t know.*--comfyui DIR'),
        ({"5": node("Unheard", image=["4", 1])}, True, '"Unheard", which .* lacks'),
        ({"2": node("ShotwrightFromVideo", video=["5", 0])}, True, 'its "video" straight from Load Video'),
        ({"3": node("ShotwrightSplitShots", sources=["2", 0], weights=["5", 0])}, True, "only between Take Item"),
        ({"5": node("GetVideoComponents", video=["7", 0])}, True, "only its own Take Item may lead into"),
    ],
)
def test_what_the_runner_cannot_send_is_refused_by_name(videos, tmp_path, monkeypatch, change, has_comfyui, message):
    for name in ("main.py", "comfyui_version.py"):
        (tmp_path / name).touch()
    types = {name: {"input": {}} for name in ("ImageInvert", "GetVideoComponents", START, END)}
    monkeypatch.setattr("shotwright.guest.checkout.Checkout.node_types", types)
    graph = save(tmp_path / "graph.json", LOADING | SECTION | SAVING | change)
    with pytest.raises(Refused, match=message):
        prepare(graph, inputs=[videos], comfyui=tmp_path if has_comfyui else None)


def test_widgets_are_named_past_seed_controls_sockets_and_the_options_of_a_choice():
    choice = {"options": [{"key": "a", "inputs": {}}, {"key": "b", "inputs": {"required": {"crf": ["FLOAT", {}]}}}]}
    inputs = {
        "required": {
            "model": ["MODEL"],
            "seed": ["INT", {}],
            "linked": ["STRING", {"forceInput": True}],
            "sampler": [["euler", "fixed"]],
            "codec": ["COMFY_DYNAMICCOMBO_V3", choice],
        },
        "optional": {"newer": ["FLOAT", {"default": 0.5}]},
    }
    named = name_values(inputs, [3, "fixed", "fixed", "b", 20])
    assert named == {"seed": 3, "sampler": "fixed", "codec": "b", "codec.crf": 20, "newer": 0.5}
