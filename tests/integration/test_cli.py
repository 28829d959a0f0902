import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from helpers import ROOT, api_graph, rows, save, write_film
from shotwright.cli import app

EXECUTE = [sys.executable, ROOT / "runner/execute.py"]


def run(*arguments):
    return CliRunner().invoke(app, ["run", *map(str, arguments)])


def test_bad_files_each_get_a_row_and_the_good_ones_finish(videos, tmp_path):
    (videos / "empty.mp4").touch()
    (videos / "[red]notes.mp4").write_text("not a video\n")
    whole = write_film(tmp_path / "whole.mp4", [30, 30, 30], seed=3).read_bytes()
    (videos / "cut.mp4").write_bytes(whole[: len(whole) * 98 // 100])  # well into the third shot
    (videos / "stub.mp4").write_bytes(whole[:200])

    result = run("cut_shots", "--input", videos, "--output", tmp_path / "out")
    assert result.exit_code == 1
    failed = {row["source"]: row["reason"] for row in rows(tmp_path / "out", "dropped") if row["status"] == "failed"}
    causes = {"empty.mp4": "empty", "[red]notes.mp4": "not a video", "cut.mp4": "truncated", "stub.mp4": "truncated"}
    assert failed.keys() == causes.keys()
    for name, cause in causes.items():
        assert cause in failed[name]
        assert f"Failed: {name}" in result.output
    kept = [row["source"] for row in rows(tmp_path / "out")]
    assert kept == ["a.mp4"] * 3 + ["b.mp4"] + ["cut.mp4"] * 2


CYCLE = api_graph("LoadVideos", "SplitShots", ("TrimClips", {"clips": ["4", 0]}), "FilterSize", "Export")


@pytest.mark.parametrize(
    ("graph", "options", "named"),
    [
        ("build_goku", ["--set", "Trim Clips.min_secnods=2"], '"min_secnods". Did you mean "min_seconds"'),
        ("build_goku", ["--set", "Trim Clip.min_seconds=2"], '"Trim Clip". Did you mean "Trim Clips"'),
        ("build_goku", ["--set", "Split Shots.detector=magic"], "'magic'. Input should be 'fast', 'none' or"),
        ("build_goku", ["--set", "Trim Clips.min_seconds=nan"], "min_seconds can't be 'nan'"),
        ("build_goku", ["--set", "min_seconds"], "Node Title.widget=value"),
        ("build_goku", ["--input", "nowhere"], 'nowhere" does not exist'),
        ("build_goku", ["--profile", "huge"], 'no profile "huge"'),
        ("build_gokuu", [], 'Did you mean "build_goku"'),
        (api_graph("LoadVideos", ("SplitShots", {"detectr": "fast"}), "Export"), [], '"detectr"'),
        (api_graph("LoadVideos", "SplitShots", "Export") | {"7": {"class_type": "KSampler"}}, [], '"KSampler"'),
        (CYCLE, [], 'cycle: "Trim Clips" (node 3) -> "Filter Size" (node 4)'),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(videos, tmp_path, graph, options, named):
    graph = graph if isinstance(graph, str) else save(tmp_path / "graph.json", graph)
    result = run(graph, "--input", videos, "--output", tmp_path / "out", *options)
    assert result.exit_code == 2
    assert named in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_dry_run_lists_models_and_imports_no_model_library(videos, tmp_path):
    assert os.access(EXECUTE[1], os.X_OK)
    command = [EXECUTE[0], "-X", "importtime", EXECUTE[1], "build_goku", "--input", videos, "--dry-run"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert all(text in done.stdout for text in ("Track Masks", "facebook/sam2.1-hiera-tiny", "Apache-2.0", "GB"))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "shotwright.api" in imported
    assert not imported & {"torch", "transformers"}
    assert not (tmp_path / "output").exists()
