"""The pack on a real ComfyUI server: bridges, folders, Cancel, memory and packaging."""

import json
import os
import shutil
import subprocess
import time
import zipfile
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import pytest

from comfy_server import error_of, node, serve, succeeded
from helpers import ROOT, api_graph, rolling_ball, rows, run_record, write_film, write_frames
from scaling import wait_until
from shotwright.graph.reader import open_workflow
from shotwright.graph.registry import all_nodes
from shotwright.media.decode import read_video
from shotwright.media.encode import read_mask_video
from tiny_generators import WAN_FILES
from tiny_goku import SAMPLING, save_parts, training_settings

ROUND_TRIP = {
    "1": node("LoadVideo", file="film.mp4"),
    "2": node("ShotwrightFromVideo", video=["1", 0]),
    "3": node("ShotwrightSplitShots", sources=["2", 0], detector="fast"),
    "4": node("ShotwrightTakeItem", clips=["3", 0], index=1),
    "5": node("ImageInvert", image=["4", 1]),
    "6": node("ShotwrightPutItem", item=["4", 0], images=["5", 0], task="style", instruction="Make it a negative."),
    "7": node("ShotwrightToVideo", items=["6", 0], index=0),
    "8": node("SaveVideo", video=["7", 0], filename_prefix="trip", format="auto", codec="auto"),
}


def saved_video(comfy, history):
    return read_video(comfy.base / "output" / succeeded(history)["8"]["images"][0]["filename"])


def test_a_clip_goes_out_through_a_core_image_node_and_back(comfy):
    history = comfy.run(ROUND_TRIP | {"9": node("ShotwrightExport", items=["6", 0], folder="pairs")})
    second_shot = read_video(comfy.base / "input/film.mp4", 20)
    assert np.abs(saved_video(comfy, history).astype(int) - (255 - second_shot)).mean() < 4
    (row,) = rows(comfy.base / "output/pairs")
    assert (row["instruction"], row["start_frame"], row["end_frame"]) == ("Make it a negative.", 20, 36)


@pytest.mark.parametrize(
    "maker",
    [
        {"20": node("Video Slice", video=["1", 0], start_time=0.25, duration=0.5, strict_duration=False)},
        {
            "18": node("GetVideoComponents", video=["1", 0]),
            "19": node("ImageFromBatch", image=["18", 0], batch_index=6, length=12),
            "20": node("CreateVideo", images=["19", 0], fps=24),
        },
    ],
    ids=["trimmed", "in memory"],
)
def test_other_videos_of_comfyui_come_in_and_a_clip_goes_out(comfy, maker):
    chain = {"2": node("ShotwrightFromVideo", video=["20", 0]), "7": node("ShotwrightToVideo", items=["3", 0], index=0)}
    frames = saved_video(comfy, comfy.run(ROUND_TRIP | maker | chain))
    assert np.abs(frames.astype(int) - read_video(comfy.base / "input/film.mp4", 6, 18)).mean() < 6


def test_a_sequence_goes_out_as_one_video(comfy):
    chain = {"4": node("ShotwrightGroupSequences", clips=["3", 0], min_seconds=0)}
    chain["7"] = node("ShotwrightToVideo", items=["4", 0], index=0)
    frames = saved_video(comfy, comfy.run({id: ROUND_TRIP[id] for id in "1238"} | chain))
    assert np.abs(frames.astype(int) - read_video(comfy.base / "input/film.mp4")).mean() < 6


def test_a_benchmark_runs_and_so_does_the_graph_that_it_saves(comfy):
    (comfy.base / "input/cases.csv").write_text("id,method,video,cuts\n1,m,film.mp4,23\n")
    loader = "LoadCases", {"path": "cases.csv", "benchmark": "muss"}
    comfy.run(api_graph(loader, "OpenCases", "ScoreCuts", "Leaderboard", ("Export", {"folder": "scores"})))
    assert rows(comfy.base / "output/scores")[0]["scores"] == {"Trans.Dev": 3}
    comfy.run(json.loads((comfy.base / "output/scores/benchmark.json").read_bytes()))
    assert json.loads((comfy.base / "output/scores_again/summary.json").read_bytes())["reproduction"]["same"]

    (comfy.base / "input/cases.csv").write_text("id,video\n1,../log.txt\n")
    graph = api_graph(loader, ("Export", {"folder": "x"}))
    assert "outside the input folder" in error_of(comfy.run(graph))


def test_goku_edit_is_trained_in_comfyui_and_sampled_from_its_output_folder(comfy):
    parts = {name: folder.name for name, folder in save_parts(comfy.base / "models").items()}
    write_film(comfy.base / "input/edited.mp4", [20, 16], seed=1)
    (comfy.base / "input/pairs.csv").write_text(
        "source_video,edited_video,instruction\nfilm.mp4,edited.mp4,Remove it\n"
    )

    def queue(name, *settings, **more):
        workflow = open_workflow(name)
        for setting in settings:
            workflow.set(setting)
        return comfy.run(workflow.as_prompt() | more)

    asked = "Load Videos.path=film.mp4", "Instruction.text=Remove it", *SAMPLING
    assert "Train a checkpoint" in error_of(queue("goku_edit", *asked))
    queue("train_goku_edit", "Load Edits.path=pairs.csv", *training_settings(parts))
    assert len(rows(comfy.base / "output/train_goku_edit")[0]["losses"]["mask"]) == 4

    (sampler,) = (node.id for node in open_workflow("goku_edit").nodes.values() if node.title == "Sample Goku-Edit")
    mask = {"class_type": "ShotwrightToVideo", "inputs": {"items": [sampler, 0], "index": 0, "mask": True}}
    saving = {"video": ["mask", 0], "filename_prefix": "mask", "format": "auto", "codec": "auto"}
    more = {"mask": mask, "save": {"class_type": "SaveVideo", "inputs": saving}}
    queue("goku_edit", "Load Goku-Edit.checkpoint=train_goku_edit", *asked, **more)
    (row,), (saved,) = rows(comfy.base / "output/goku_edit"), comfy.base.glob("output/mask*.mp4")
    assert np.array_equal(read_video(saved), read_video(comfy.base / "output/goku_edit" / row["predicted_mask_video"]))
    for setting in ("Load Goku-Edit.checkpoint=../user", "Instruction.reference=../log.txt"):
        failed = queue("goku_edit", "Load Goku-Edit.checkpoint=train_goku_edit", *asked, setting)
        assert "is outside the" in error_of(failed)


def cut_shots(path, folder):
    loader, export = ("LoadVideos", {"path": path, "limit": 0}), ("Export", {"folder": folder})
    return api_graph(loader, ("SplitShots", {"detector": "fast"}), ("EncodeClips", {"crf": 18}), export)


def test_a_deleted_output_is_built_again(comfy):
    for _ in range(2):
        comfy.run(cut_shots("film.mp4", "shots"))
        assert len(rows(comfy.base / "output/shots")) == 2
        shutil.rmtree(comfy.base / "output/shots")


def test_paths_stay_within_comfyuis_folders(comfy):
    outside = write_film(comfy.base / "private.mp4", [5])
    (comfy.base / "input/list.txt").write_text(str(outside))
    for path in ("../private.mp4", str(outside), "list.txt"):
        assert "outside the input folder" in error_of(comfy.run(cut_shots(path, "x")))
    assert "may only name a folder inside" in error_of(comfy.run(cut_shots("film.mp4", "../x")))
    for path in ("../custom_nodes/shotwright", "../listed/../user"):
        assert "outside the input folder" in error_of(comfy.run(cut_shots(path, "x")))


def test_footage_may_come_from_the_output_folder_or_one_that_the_owner_lists(comfy):
    write_film(comfy.base / "listed/shoot/a.mp4", [12, 14])
    succeeded(comfy.run(cut_shots("shoot", "from-listed")))
    succeeded(comfy.run(cut_shots("from-listed/videos", "from-output")))
    assert sorted(row["frame_count"] for row in rows(comfy.base / "output/from-output")) == [12, 14]


def test_a_still_mask_and_words_cross_both_ways_and_settings_last(comfy):
    graph = ROUND_TRIP | {
        "0": node("ShotwrightSettings", seed=7),
        "2": node("ShotwrightFromVideo", video=["1", 0], settings=["0", 0]),
        "10": node("SolidMask", value=0, width=80, height=48),
        "11": node("SolidMask", value=1, width=40, height=48),
        "12": node("MaskComposite", destination=["10", 0], source=["11", 0], x=0, y=0, operation="add"),
        "13": node("ShotwrightPutMask", item=["4", 0], mask=["12", 0], follow=False, frame=0),
        "14": node("PrimitiveString", value="zoom in"),
        "15": node("ShotwrightInstruction", clips=["13", 0], text=["14", 0]),
        "16": node("ShotwrightTakeItem", clips=["15", 0], index=0),
        "6": node(
            "ShotwrightPutItem", item=["16", 0], images=["5", 0], task="alter", instruction=["16", 4], mask=["16", 3]
        ),
        "17": node("PreviewAny", source=["7", 1]),
        "9": node("ShotwrightExport", items=["6", 0], folder="half"),
    }
    history = comfy.run(graph)
    source = read_video(comfy.base / "input/film.mp4", 20).astype(int)
    expected = np.concatenate([255 - source[:, :, :80], source[:, :, 80:]], axis=2)
    assert np.abs(saved_video(comfy, history) - expected).mean() < 5
    assert succeeded(history)["17"]["text"] == ["zoom in"]
    (row,) = rows(folder := comfy.base / "output/half")
    assert read_mask_video(folder / row["mask_video"]).mean() == pytest.approx(0.5, abs=0.02)
    assert run_record(folder)["seed"] == 7
    assert "The mask is empty" in error_of(comfy.run(graph | {"12": graph["10"]}))


def test_cancel_stops_in_the_middle_of_an_item_and_keeps_what_is_finished(comfy):
    write_film(comfy.base / "input/cancel/a.mp4", [12], seed=3)
    still = np.random.default_rng(0).integers(0, 255, (540, 960, 3), np.uint8)
    write_frames(comfy.base / "input/cancel/b.mp4", (np.roll(still // 8, shift, 1) for shift in range(500)))
    graph = cut_shots("cancel", "cancelled")
    graph["2"]["inputs"]["detector"] = "none"
    store = comfy.base / "output/.shotwright-store"
    before = set(store.rglob("clip.mp4"))
    queued = comfy.call("/prompt", {"prompt": graph})
    wait_until(lambda: len({path for path in store.rglob("clip.mp4") if path not in before}) == 2)  # one half written
    comfy.call("/interrupt", {})
    assert "execution_interrupted" in dict(comfy.wait(queued)["status"]["messages"])
    assert len(set(store.rglob("clip.mp4")) - before) == 1
    succeeded(comfy.run(graph))
    assert [(n["in"], n["cached"]) for n in run_record(comfy.base / "output/cancelled")["nodes"][1:3]] == [
        (2, 2),
        (2, 1),
    ]


def test_our_models_and_comfyuis_give_way_to_each_other(comfy, comfy_models):
    def holders():
        counts = succeeded(comfy.run({"1": node("WhoHoldsModels", turn=time.time_ns() % 2000)}))["1"]
        return counts["comfyui"][0], counts["ours"][0]

    shutil.copytree(comfy_models, comfy.base / "models", dirs_exist_ok=True)
    encoding = {
        "1": node("VAELoader", vae_name="wan2.1.safetensors"),
        "2": node("EmptyImage", width=32, height=32, batch_size=1, color=0),
        "3": node("VAEEncode", pixels=["2", 0], vae=["1", 0]),
        "4": node("PreviewAny", source=["3", 0]),
    }
    frames, masks = rolling_ball(5)
    write_frames(comfy.base / "input/vace/a.mp4", frames)
    write_frames(comfy.base / "input/vace/mask.mp4", np.repeat(masks[..., None] * np.uint8(255), 3, 3))
    (comfy.base / "input/vace/list.csv").write_text("path,mask_video,instruction\na.mp4,mask.mp4,remove the ball\n")
    chain = ("LoadVideos", {"path": "vace/list.csv", "settings": ["files", 0]}), "SplitShots", "Instruction"
    graph = api_graph(*chain, "FindObjects", "TrackMasks", "RemoveObject", ("Export", {"folder": "vace"}))
    succeeded(comfy.run(encoding))
    succeeded(comfy.run(graph | {"files": node("ShotwrightUseWanFiles", **WAN_FILES)} | {"v": encoding["1"]}))
    assert [row["made_by"]["remover"] for row in rows(comfy.base / "output/vace")] == ["vace"]
    assert holders() == (0, 0)


def test_every_input_has_a_tooltip_and_every_node_a_help_page(comfy):
    ours = {name: own for name, own in comfy.call("/object_info").items() if name.startswith("Shotwright")}
    for name, own in ours.items():
        inputs = {name: spec for part in ("required", "optional") for name, spec in own["input"].get(part, {}).items()}
        assert all(spec[1]["tooltip"] for spec in inputs.values()), name
        for address in (f"{name}/en.md", f"{name}.md"):
            page = urlopen(f"{comfy.url}/extensions/shotwright/docs/{address}").read().decode()
            assert page.startswith(own["description"])
    assert (
        "| `min_motion` | `1.0` |"
        in urlopen(f"{comfy.url}/extensions/shotwright/docs/ShotwrightFilterMotion.md").read().decode()
    )


def test_a_gallery_serves_only_its_own_items(comfy):
    (view,) = succeeded(comfy.run(cut_shots("film.mp4", "served")))["4"]["shotwright"]
    home = f"{comfy.url}/api/shotwright/{view['token']}"
    assert (
        urlopen(f"{home}/1/video").read()
        == (comfy.base / "output/served" / rows(comfy.base / "output/served")[1]["video"]).read_bytes()
    )
    for address, body, status in [
        (f"{home}/2/video", None, 404),
        (f"{home}/0/..%2F..%2Flog.txt", None, 404),
        (f"{home}0/cards/0", None, 410),
        (f"{home}/0/review", b"verdict=perhaps", 400),
        (f"{home}/9/review", b"verdict=reject", 400),
    ]:
        with pytest.raises(HTTPError, match=str(status)):
            urlopen(address, body)
    assert not (comfy.base / "output/served/review.jsonl").exists()


def test_the_registrys_zip_loads(comfyui, tmp_path):
    if not (program := os.environ.get("COMFY_CLI")):
        pytest.skip("COMFY_CLI is not set")
    quiet = dict.fromkeys(
        ["DO_NOT_TRACK", "COMFY_NO_TELEMETRY", "COMFY_NO_UPDATE_CHECK", "COMFY_CLI_NO_REMOTE_REFRESH"], "1"
    )
    environment = os.environ | quiet | {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
    for verb in ("validate", "pack"):
        command = [program, "--skip-prompt", "node", verb]
        done = subprocess.run(command, cwd=tmp_path / "clone", env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and "warning" not in (done.stdout + done.stderr).lower(), done.stdout + done.stderr
    with zipfile.ZipFile(tmp_path / "clone/node.zip") as packed:
        packed.extractall(tmp_path / "pack")
    (tmp_path / "base").mkdir()
    with serve(comfyui, tmp_path / "base", tmp_path / "pack") as server:
        write_film(server.base / "input/film.mp4", [20, 16])
        succeeded(server.run(cut_shots("film.mp4", "shots")))
        assert "/extensions/shotwright/gallery.js" in server.call("/extensions")
        assert "build_goku" in server.call("/workflow_templates")["shotwright"]


def test_a_drawn_mask_names_the_object_of_an_instruction(comfy):
    write_frames(comfy.base / "input/drawn.mp4", np.full((9, 96, 160, 3), (40, 60, 200), np.uint8))
    chain = ("Instruction", {"text": "make the box red"}), "FindObjects", "TrackMasks", "CheckPlans", "AlterObject"
    graph = api_graph(("LoadVideos", {"path": "drawn.mp4"}), "SplitShots", *chain, ("Export", {"folder": "drawn"}))
    for each in graph.values():  # ComfyUI wants every widget
        widgets = all_nodes()[each["class_type"]].widgets
        each["inputs"] = {name: widget.default for name, widget in widgets.items()} | each["inputs"]
    graph |= {
        "take": node("ShotwrightTakeItem", clips=["2", 0], index=0),
        "none": node("SolidMask", value=0, width=160, height=96),
        "box": node("SolidMask", value=1, width=40, height=30),
        "mask": node("MaskComposite", destination=["none", 0], source=["box", 0], x=60, y=30, operation="add"),
        "put": node("ShotwrightPutMask", item=["take", 0], mask=["mask", 0], follow=False, frame=0),
    }
    graph["3"]["inputs"]["clips"] = ["put", 0]
    succeeded(comfy.run(graph))
    (row,) = rows(folder := comfy.base / "output/drawn")
    edited = read_video(folder / row["edited_video"])[4]
    assert (edited[45, 80].argmax(), edited[10, 10].argmax()) == (0, 2)
