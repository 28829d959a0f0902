"""Lists of pairs, and folders in GOKU-2M's layout."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import touch
from shotwright.curate.lists import read_list
from shotwright.curate.pairs import find_pairs
from shotwright.errors import Refused
from shotwright.graph.registry import all_nodes
from shotwright.graph.settings import Host
from shotwright.records import Drop

PAIR = {"source_video": "a.mp4", "edited_video": "b.mp4", "instruction": "Remove the dog.", "task": "remove"}


def load(host, **widgets):
    return all_nodes()["ShotwrightLoadEdits"].function(host, **widgets)


def write_list(folder, *changes):
    touch(folder, "a.mp4", "b.mp4")
    (folder / "l.jsonl").write_text("".join(json.dumps(PAIR | change) + "\n" for change in changes))
    return folder / "l.jsonl"


def write_case(folder, case, note=None, files=("source.mp4", "edited.mp4")):
    touch(folder, f"jsons/combine_json/{case}_all.json", *(f"videos/{case}/{name}" for name in files))
    usual = {"source_video": f"/data/{case}/source.mp4", "instruction_en": f"Edit {case}.", "fps": 25}
    (folder / f"jsons/combine_json/{case}_all.json").write_text(json.dumps(usual) if note is None else note)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "l.csv",
            "\ufeffID,Task,Source Video,Edited Video,Instruction,Reference image\r\n"
            '7,Reference Add,v/a.mp4,v/b.mp4,"Add it, here",r.jpg\r\n,,,,,\r\n',
        ),
        (
            "l.csv",
            "sep=;\nMy pairs\nid;task;sourceVideo;editedVideo;instruction;reference_image;mask_video\n"
            "7;reference_add;v\\a.mp4;.\\v\\b.mp4;Add it, here;r.jpg;\n",
        ),
        (
            "l.tsv",
            "instruction\tedited_video\tsource_video\treference_image\tid\ttask\tnotes\n"
            "Add it, here\tv/b.mp4\tv/a.mp4\tr.jpg\t7\treference-add\tok\n",
        ),
        (
            "l.jsonl",
            '{"id": 7, "task": "reference_add", "source_video": "v/a.mp4", "edited_video": "v/b.mp4", '
            '"instruction": "Add it, here", "reference_image": "r.jpg", "mask_video": null, "start_frame": 3}\n',
        ),
    ],
)
def test_lists_as_people_save_them(tmp_path, name, text):
    touch(tmp_path, "v/a.mp4", "v/b.mp4", "r.jpg")
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    (edit,) = load(Host(tmp_path), path=name)
    assert (edit.id, edit.source, edit.task, edit.instruction) == ("7", "v/a.mp4", "reference_add", "Add it, here")
    files = edit.source_video, edit.edited_video, edit.reference_image, edit.mask_video
    assert files == (tmp_path / "v/a.mp4", tmp_path / "v/b.mp4", tmp_path / "r.jpg", None)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("l.csv", "path\na.mp4\n", 'line 1: expected a header with a column called "source_video"'),
        ("l.csv", "source_video,edited_video\na.mp4,b.mp4\n", "line 2: instruction"),
        ("l.jsonl", json.dumps(PAIR | {"task": "remov"}), 'line 1: task: "remov" is no task. Did you mean "remove"'),
        ("l.jsonl", "", "No pairs were found"),
        ("l.xlsx", "", "no list of pairs"),
    ],
)
def test_a_bad_list_is_refused_with_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(Refused, match=message):
        find_pairs([tmp_path / name])


@given(st.lists(st.sampled_from(["a_1", "A_1", "../up", "con", "a.b", "x" * 300, ""]) | st.text(), min_size=1))
def test_ids_are_safe_and_distinct_whatever_the_list_says(tmp_path_factory, ids):
    path = write_list(tmp_path_factory.mktemp("list"), {"id": "Plain_1"}, *({"id": written} for written in ids))
    found = [edit.id for edit in find_pairs([path])]
    assert found[0] == "Plain_1"
    assert len({name.lower() for name in found}) == len(ids) + 1
    assert all(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,119}", name) and name != "con" for name in found)
    assert [edit.id for edit in find_pairs([path], limit=2)] == found[:2]


def test_a_missing_file_or_task_costs_one_row(tmp_path):
    path = write_list(tmp_path, {"mask_video": "gone.mp4"}, {"task": None}, {})
    missing, unknown, good = find_pairs([path])
    assert (missing.status, missing.reason) == ("failed", 'its mask_video "gone.mp4" is missing')
    assert (unknown.status, good.task) == ("skipped", "remove")
    assert [edit.task for edit in find_pairs([path], guess_task=lambda *words: "add")[1:]] == ["add", "remove"]


@pytest.mark.parametrize(
    ("name", "bad", "reason"),
    [
        ("l.jsonl", '{"source_video": "a.mp4", "edi', "line 3: not JSON"),
        ("l.jsonl", "[1]", "line 3: expected an object"),
        ("l.jsonl", json.dumps(PAIR | {"instruction": " "}), "line 3: instruction"),
        ("l.jsonl", json.dumps(PAIR | {"source_video": ["a.mp4"]}), "line 3: source_video"),
        ("l.jsonl", json.dumps(PAIR | {"edited_video": "b\0.mp4"}), "its edited_video"),
        ("l.csv", "a.mp4,b.mp4,Remove the dog.,remov", 'line 3: task: "remov" is no task'),
        ("l.csv", "a.mp4,b.mp4,Remove it, quickly,remove", "line 3: it has more cells than the header"),
        ("l.csv", "a.mp4", "line 3: instruction: Field required"),
    ],
)
def test_a_bad_row_costs_only_itself(tmp_path, name, bad, reason):
    touch(tmp_path, "a.mp4", "b.mp4")
    head, good = (",".join(PAIR), ",".join(PAIR.values())) if name == "l.csv" else ("", json.dumps(PAIR))
    (tmp_path / name).write_text("\n".join([head, good, bad, good]))
    first, drop, last = find_pairs([tmp_path / name])
    assert (first.task, drop.status, last.task) == ("remove", "failed", "remove")
    assert drop.reason.startswith(reason)


@pytest.mark.parametrize(
    ("instruction", "task"),
    [
        ("Remove the green chair and the bottle from the lower left.", "remove"),
        ("Add a hat to the man, keeping the style of the scene.", "add"),
        ("Put a camera on the table.", "add"),
        ("Replace the grey bottle with a green one. Keep the rest.", "swap"),
        ("Make the car red.", "alter"),
        ("Make the camera pan right, while keeping the man unchanged.", "camera"),
        ("Make the dog change its posture from sitting to lying.", "subject_movement"),
        ("Move the cup next to the plate.", "subject_movement"),
        ("Transform the entire scene of two cats into a woodcut style with warm tones.", "style"),
        ("Turn the scene into a cartoon style, and add a cap on the dog's head.", "multi_task"),
        ("First, remove the dog. Then zoom in.", "multi_task"),
    ],
)
def test_a_missing_task_is_read_from_the_instruction(tmp_path, instruction, task):
    write_list(tmp_path, {"task": None, "instruction": instruction})
    assert load(Host(tmp_path), path="l.jsonl")[0].task == task


def test_a_reference_shows_in_the_guessed_task(tmp_path):
    instructions = (
        "Add the referenced object. It lies on the bed.",
        "Replace the cat with a fox in the reference image.",
    )
    write_list(tmp_path, *({"task": "", "instruction": text, "reference_image": "a.mp4"} for text in instructions))
    assert [edit.task for edit in load(Host(tmp_path), path="l.jsonl")] == ["reference_add", "reference_swap"]


@pytest.mark.parametrize("column", ["source_video", "edited_video", "mask_video", "reference_image"])
def test_a_confined_host_refuses_any_file_outside_its_folder(tmp_path, column):
    write_list(tmp_path / "input", {column: "../elsewhere.mp4"})
    with pytest.raises(Refused, match="outside the input folder"):
        load(Host(tmp_path / "input", confined=True), path="l.jsonl")


def test_the_command_line_overrides_path_and_limit(tmp_path):
    path = write_list(tmp_path, {}, {}, {})
    assert len(load(Host(tmp_path), path="l.jsonl", limit=1)) == 1
    assert len(load(Host(inputs=(str(path),), limit=2), path="other.csv", limit=1)) == 2


def test_a_goku_folder_is_read_from_its_root_or_one_task(tmp_path):
    write_case(tmp_path / "reference_add", "c1", files=("source.mp4", "edited.mp4", "reference.jpg"))
    write_case(tmp_path / "style_transfer", "c2")
    write_case(tmp_path / "swap_alter", "c3")
    edits = find_pairs([tmp_path])
    assert [(edit.id, edit.task, edit.instruction, bool(edit.reference_image)) for edit in edits] == [
        ("c1", "reference_add", "Edit c1.", True),
        ("c2", "style", "Edit c2.", False),
        ("c3", "swap", "Edit c3.", False),
    ]
    (edit,) = find_pairs([tmp_path / "swap_alter"], guess_task=lambda *words: "alter")
    assert (edit.task, edit.edited_video) == ("alter", tmp_path / "swap_alter/videos/c3/edited.mp4")


def test_each_broken_goku_case_is_one_failed_row(tmp_path):
    folder = tmp_path / "remove"
    for case, note in {"a": "", "b": '{"instruction_en": "Rem', "c": "[]", "d": '{"instruction_en": " "}'}.items():
        write_case(folder, case, note)
    write_case(folder, "e", files=["source.mp4"])
    touch(folder, "videos/f/source.mp4", "videos/f/edited.mp4")
    write_case(folder, "g")
    *drops, good = find_pairs([folder])
    assert [(drop.item.id, drop.status) for drop in drops] == [(case, "failed") for case in "abcdef"]
    assert drops[0].reason == "a_all.json: it is empty"
    assert not isinstance(good, Drop)


def test_a_list_of_videos_brings_masks_and_instructions(tmp_path):
    (tmp_path / "l.csv").write_text("path,Mask video,instruction\nv.mp4,masks/v.mp4,Remove it.\nw.mp4,,\n")
    found = [(entry.mask_video, entry.instruction) for entry in read_list(tmp_path / "l.csv")]
    assert found == [(tmp_path / "masks/v.mp4", "Remove it."), (None, None)]
