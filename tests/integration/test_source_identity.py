"""A source keeps its id, split and decisions, and leaves a finished build only with --prune."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from helpers import api_graph, build, rows, save, write_film
from shotwright.api import prepare, run
from shotwright.cli import app
from shotwright.errors import Refused, Stopped
from shotwright.export.gallery import Gallery

SPLIT = {"Export.validation_share": 0.5}


def write_card(directory, seed):
    for index in range(4):
        write_film(directory / f"C{index}.mp4", [8], seed + index)
    return directory


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("cause", ["deleted", "dangling link", "listed", "limit", "limit widget", "other input"])
def test_shrinking_is_refused_by_name_until_pruned(tmp_path, cause):
    inputs, output, options = tmp_path / "in", tmp_path / "out", {}
    write_film(inputs / "a.mp4", [8], 1)
    (inputs / "nas").symlink_to(write_film(tmp_path / "drive/z.mp4", [8], 2).parent)
    if cause == "listed":
        (inputs := inputs / "list.txt").write_text("a.mp4\nnas/z.mp4\n")
    video = build("cut_shots", inputs, output).manifest[1]["video"]
    if cause in ("deleted", "listed"):
        (tmp_path / "drive/z.mp4").unlink()
    elif cause == "dangling link":
        shutil.rmtree(tmp_path / "drive")
    elif cause == "other input":
        inputs = inputs / "a.mp4"
    else:
        options = {"limit": 1} if cause == "limit" else {"settings": {"Load Videos.limit": 1}}
    before = read_files(output)
    with pytest.raises(Refused, match=r'sources: "nas/z.mp4"\. .* --prune'):
        run("cut_shots", inputs, output, **options)
    assert read_files(output) == before

    outcome = run("cut_shots", inputs, output, prune=True, **options)
    assert [row["source"] for row in outcome.manifest] == ["a.mp4"] and outcome.run["retired"] == [video]
    assert (outcome.retired_directory / video).read_bytes() == before[output / video]
    assert run("cut_shots", inputs, output, **options).run["retired"] == []


@pytest.mark.parametrize("consent", [["--prune"], ["--set", "Export.prune=true"]])
def test_command_line_refuses_with_status_2_and_reports_retired_files(videos, tmp_path, consent):
    command = ["run", "cut_shots", "--input", str(videos), "--output", str(tmp_path / "out"), "--workers", "0"]
    video = build("cut_shots", videos, tmp_path / "out").manifest[-1]["video"]
    assert CliRunner().invoke(app, [*command, "--limit", "1"]).exit_code == 2
    result = CliRunner().invoke(app, [*command, "--limit", "1", *consent])
    assert result.exit_code == 0 and "Retired to" in result.output and video in result.output


def test_other_footage_under_same_names_is_refused(tmp_path):
    build("detect_shots", write_card(tmp_path / "card1", 0), tmp_path / "out")
    shutil.rmtree(tmp_path / "card1")
    with pytest.raises(Refused, match=r'"C0.mp4", "C1.mp4"'):
        build("detect_shots", write_card(tmp_path / "card2", 10), tmp_path / "out")


def test_list_may_change_a_range_but_not_lose_one(videos, tmp_path):
    def run_ranges(*ranges):
        (videos / "list.csv").write_text("path,start_seconds,end_seconds\n" + "".join(f"b.mp4,{r}\n" for r in ranges))
        return build("detect_shots", videos / "list.csv", tmp_path / "out").manifest

    assert len(run_ranges("0,0.5", "0.5,1")) == len(run_ranges("0,0.5", "1,1.5")) == 2
    with pytest.raises(Refused, match=r"b.mp4"):
        run_ranges("0,0.5")


def test_source_without_rows_may_be_deleted(videos, tmp_path):
    (videos / "broken.mp4").write_text("no video")
    assert len(build("detect_shots", videos, tmp_path / "out").failed) == 1
    (videos / "broken.mp4").unlink()
    assert build("detect_shots", videos, tmp_path / "out").failed == []


def test_source_that_vanishes_during_run_leaves_manifest_unchanged(videos, tmp_path):
    expected = build("cut_shots", videos, tmp_path / "out").manifest
    job = prepare("cut_shots", inputs=videos, output=tmp_path / "out")
    (videos / "b.mp4").unlink()
    with pytest.raises(Stopped, match=r"b.mp4"):
        job.run()
    assert rows(tmp_path / "out") == expected


def test_job_prepared_before_another_run_does_not_shrink_it(videos, tmp_path):
    job = prepare("cut_shots", inputs=videos / "a.mp4", output=tmp_path / "out")
    build("cut_shots", videos, tmp_path / "out")
    with pytest.raises(Refused, match=r"b.mp4"):
        job.run()


def test_ids_splits_and_decisions_survive_new_inputs_moves_renames_and_pruning(tmp_path):
    card1, card2, output = write_card(tmp_path / "card1", 0), write_card(tmp_path / "card2", 10), tmp_path / "out"
    first = run("detect_shots", card1, output, settings=SPLIT)
    Gallery(first.items, [], output).decide(0, "reject", None)
    both = run("detect_shots", [card2, card1], output, settings=SPLIT).manifest
    assert both[:3] == first.manifest[1:] and [row["source"] for row in both[3:]] == [
        f"card2/C{n}.mp4" for n in range(4)
    ]
    assert run("detect_shots", card2, output, settings=SPLIT, prune=True).manifest == both[3:]

    (tmp_path / "all").mkdir()
    shutil.move(card1, tmp_path / "all/x")
    shutil.copytree(card2, tmp_path / "all/y")
    (tmp_path / "all/x/C1.mp4").rename(tmp_path / "all/renamed.mp4")
    outcome = run("detect_shots", tmp_path / "all", output, settings=SPLIT)
    assert outcome.manifest == both and {"source": "C1.mp4", "path": "renamed.mp4"} in outcome.run["sources"]


def test_copy_without_hidden_directories_keeps_its_names(tmp_path):
    cards = [write_card(tmp_path / "card1", 0), write_card(tmp_path / "card2", 10)]
    run("detect_shots", cards[0], tmp_path / "out")
    expected = run("detect_shots", cards, tmp_path / "out").manifest
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    assert run("detect_shots", cards, copy).manifest == expected


@pytest.mark.parametrize("link", ["directory", "symbolic", "hard", "second input"])
def test_linked_duplicate_is_one_source_under_its_real_name(tmp_path, link):
    video, inputs = write_film(tmp_path / "in/day2/a.mp4", [8]), [tmp_path / "in"]
    if link == "directory":
        (tmp_path / "in/current").symlink_to("day2")
    elif link == "second input":
        inputs.insert(0, tmp_path / "alias")
        inputs[0].symlink_to(video.parent)
    else:
        (tmp_path / "in/best.mp4").symlink_to(video) if link == "symbolic" else (tmp_path / "in/z.mp4").hardlink_to(
            video
        )
    assert [row["source"] for row in run("detect_shots", inputs, tmp_path / "out").manifest] == ["day2/a.mp4"]


def write_pair_list(directory, seed):
    write_film(directory / "source.mp4", [8], seed)
    write_film(directory / "edited.mp4", [8], seed + 1)
    row = {"id": "pair", "task": "style", "instruction": directory.name}
    (directory / "cases.jsonl").write_text(
        json.dumps(row | {"source_video": "source.mp4", "edited_video": "edited.mp4"})
    )
    return directory


def test_loaded_pair_keeps_its_id_and_its_rejection_when_generated_again(tmp_path):
    graph, output = save(tmp_path / "graph.json", api_graph("LoadEdits", "Export")), tmp_path / "out"
    old, new = write_pair_list(tmp_path / "old", 0), write_pair_list(tmp_path / "new", 10)
    Gallery(run(graph, old, output).items, [], output).decide(0, "reject", None)
    write_film(old / "edited.mp4", [8], 5)
    outcome = run(graph, [new, old], output)
    assert [(row["id"], row["instruction"], row["reason"]) for row in outcome.dropped] == [
        ("pair", "old", "rejected in review")
    ]
    assert [row["instruction"] for row in outcome.manifest] == ["new"]
    with pytest.raises(Refused, match="would shrink"):
        run(graph, old, output)
