"""What release 0.4.0 wrote opens whole. The fixtures are its own output; see `generate.py` beside them."""

import json
import shutil

import pytest
import torch
from safetensors.torch import save_file

from helpers import ROOT, rows, run_record
from release_inputs import (
    CLIP_SETTINGS,
    ROOT_PLACEHOLDER,
    generate_tensor,
    predict_velocities,
    write_inputs,
    write_raw_video,
)
from shotwright.api import run
from shotwright.errors import Refused
from shotwright.export.pins import _read_pins
from shotwright.export.space import Space
from shotwright.goku_edit.card import Shape, open_checkpoint
from shotwright.goku_edit.options import Design
from shotwright.goku_edit.weights import Checkpoint
from shotwright.graph.plan import Plan, find_sinks
from shotwright.graph.reader import open_workflow, read_workflow
from shotwright.graph.registry import all_nodes
from shotwright.graph.settings import Host, Pins
from shotwright.models.backends import LazyModel
from shotwright.models.roles import InstructionEncoder, VideoCoder

FIXTURES = ROOT / "tests/fixtures/release_0_4_0"


@pytest.fixture
def root(tmp_path):
    write_inputs(tmp_path / "root")
    return tmp_path / "root"


def read_fixture(name, root=""):
    return (FIXTURES / name).read_text().replace(ROOT_PLACEHOLDER, str(root))


def restore_build(name, root):
    directory = root.parent / name
    directory.mkdir()
    for path in (FIXTURES / name).iterdir():
        (directory / path.name).write_text(read_fixture(f"{name}/{path.name}", root))
    return directory


@pytest.mark.parametrize("change", ["none", "footage moved", "input added"])
def test_dataset_keeps_ids_splits_decisions_and_card(root, change):
    directory = restore_build("clips", root)
    expected, expected_dropped = rows(directory), rows(directory, "dropped")
    card = directory / "DATASET.md"
    card.write_text(card.read_text() + "Footage: CC BY 4.0\n")
    if change == "footage moved":
        root = shutil.move(root, root.with_name("moved"))
    inputs = [root / "card1", root / "card2"]
    if change == "input added":
        inputs.insert(0, write_raw_video(root / "card0/b.y4m", 9).parent)
    outcome = run("cut_shots", inputs, directory, settings=CLIP_SETTINGS)
    assert [row for row in outcome.manifest if row["source"] != "card0/b.y4m"] == expected
    assert outcome.dropped == expected_dropped and "unmatched_decisions" not in outcome.run
    assert (directory / "review.jsonl").read_text() == read_fixture("clips/review.jsonl")
    text = card.read_text()
    assert text.startswith("# clips\n") and text.endswith("share this.\nFootage: CC BY 4.0\n")
    assert [text.count(line) for line in ("made by Shotwright", "| Split |", "|---|---|---|", "No model")] == [1] * 4


def test_dataset_is_not_shrunk(root):
    with pytest.raises(Refused, match=r'"card2/a.y4m", "d.y4m"'):
        run("cut_shots", root / "card1", restore_build("clips", root))


def test_pairs_keep_ids_and_decisions_from_their_run_json(root):
    directory = restore_build("pairs", root)
    expected = rows(directory), rows(directory, "dropped")
    outcome = run(directory / "run.json", root / "cases.jsonl", directory)
    assert (outcome.manifest, outcome.dropped) == expected


def test_one_off_edit_keeps_its_id_and_outlives_another_sentence(root):
    directory = restore_build("one_off", root)
    (expected,) = rows(directory)
    for field in "source_video", "edited_video", "mask_video", "camera_path":
        write_raw_video(directory / expected[field], 0)
    run("edit_video", root / "card1/b.y4m", directory, settings={"Instruction.text": "zoom out"})
    assert rows(directory)[0] == expected and len(rows(directory)) == 2
    outcome = run("edit_video", root / "card1/b.y4m", directory, settings={"Instruction.text": "zoom in"})
    assert [row["id"] for row in outcome.manifest] == [expected["id"]] and len(rows(directory)) == 2


def test_benchmark_pins_reproduce(root):
    directory = restore_build("benchmark", root)
    outcome = run(directory / "benchmark.json", output=root.parent / "again")
    assert outcome.summary["reproduction"] == {"same": True, "differences": []}
    assert len(outcome.manifest) == 3 and len(run_record(directory)["sources"]) == 3


def test_pinned_revision_of_local_weights_matches_until_they_change(root):
    pins = Pins(models={"weights": read_fixture("weights_revision.txt").strip()}).model_dump_json()
    graph = {
        "1": {"class_type": "ShotwrightUseModel", "inputs": {"role": "embedder", "name": str(root / "weights")}},
        "2": {"class_type": "ShotwrightPinResults", "inputs": {"settings": ["1", 0], "pins": pins}},
        "3": {"class_type": "ShotwrightLoadVideos", "inputs": {"settings": ["2", 0]}},
        "4": {"class_type": "ShotwrightSplitShots", "inputs": {"sources": ["3", 0]}},
        "5": {"class_type": "ShotwrightEmbedClips", "inputs": {"clips": ["4", 0]}},
        "6": {"class_type": "ShotwrightExport", "inputs": {"items": ["5", 0]}},
    }
    plan = Plan(*find_sinks(read_workflow(graph, "graph")))
    for is_same in True, False:
        current = Pins(models={"weights": LazyModel(*plan.backends).revision})
        assert (_read_pins(plan, current).models == current.models) == is_same
        (root / "weights/config.json").write_text('{"changed": 1}')


def test_nodes_keep_ids_titles_sockets_and_widget_order():
    released = json.loads(read_fixture("nodes.json"))
    assert len(released) > 100
    for node_id, expected in released.items():
        node = all_nodes()[node_id]
        sockets = {socket.name: set(socket.types) for socket in node.sockets}
        assert (node.title, node.output) == (expected["title"], expected["output"])
        assert list(node.widgets)[: len(expected["widgets"])] == expected["widgets"]
        assert list(sockets)[: len(expected["sockets"])] == list(expected["sockets"])
        assert all(sockets[name] >= set(types) for name, types in expected["sockets"].items())


def write_checkpoint(directory, fixture_name):
    released = json.loads(read_fixture(fixture_name, directory))
    for name in "card.json", "config.json":
        (directory / name).write_text(json.dumps(released[name]))
    tensors = {name: generate_tensor(name, shape) for name, shape in released["tensors"].items()}
    save_file(tensors, directory / "diffusion_pytorch_model.safetensors")
    for part in "vae", "text_encoder":
        (directory / "wan" / part).mkdir(parents=True)
        (directory / "wan" / part / "config.json").write_text("{}")
    return released


@pytest.mark.parametrize(("name", "graph"), json.loads(read_fixture("graphs.json")).items(), ids=lambda value: "")
def test_saved_graph_plans(name, graph, tmp_path):
    (tmp_path / "saved.json").write_text(json.dumps(graph))
    workflow = open_workflow(tmp_path / "saved.json")
    if name == "goku_edit":
        write_checkpoint(tmp_path, "checkpoint_isolated.json")
        workflow.set(f"Load Goku-Edit.checkpoint={tmp_path}")
    (export,) = find_sinks(workflow)
    assert (export.values["folder"], export.values["prune"]) == (name, False)
    assert len(Plan(export, "large").steps) >= 2


@pytest.mark.parametrize(
    ("name", "design"),
    [
        ("isolated", Design(mask_scale=2, aligns_rope=False, isolates_conditions=True)),
        ("one_branch", Design(mask_scale=3, has_mask_branch=False)),
    ],
)
def test_checkpoint_with_non_default_options_predicts_as_released(tmp_path, name, design):
    released = write_checkpoint(tmp_path, f"checkpoint_{name}.json")
    model = open_checkpoint(tmp_path, "", "", Host().find_model)
    assert (model.design, model.shape, model.steps, model.encoder_kind) == (design, Shape(96, 64, 9), 7, "wan")
    assert model.cast[VideoCoder].path == tmp_path / "wan"
    assert (model.cast[InstructionEncoder].name, model.cast[InstructionEncoder].pinned) == ("someone/wan", "3" * 40)
    predicted = predict_velocities(Checkpoint(str(tmp_path)).read(torch.float32))
    assert predicted == pytest.approx(released["predicts"], abs=2e-5)


def test_cache_is_adopted_with_its_retired_files_and_its_dead_entries_are_reclaimable(root):
    directory, key = restore_build("clips", root), "ab" * 16
    files = [f"results-1/{key}.jsonl", f"media/ab/{key}/clip.mp4", f"retired/{key}/mine.mp4"]
    for path in (files := [directory / ".store" / name for name in files]):
        path.parent.mkdir(parents=True)
        path.write_text("old")
    run("cut_shots", [root / "card1", root / "card2"], directory, settings=CLIP_SETTINGS)
    assert Space.of(directory).reclaim(["unused"]) == 6
    assert [path.exists() for path in files] == [False, False, True]
