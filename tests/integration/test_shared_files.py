"""Files that are made for sharing hold no local path, and the log holds tracebacks."""

import json
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT, api_graph, save, write_film
from release_inputs import write_inputs
from shotwright import __version__
from shotwright.api import run
from shotwright.local_paths import strip_directories


def list_leaks(directory, *private_paths):
    files = [path for path in directory.iterdir() if path.is_file() and path.name[0] != "."]
    assert {"run.json", "report.html", "run.log"} <= {path.name for path in files}
    return [path.name for path in files for private in private_paths if private in path.read_text()]


def test_build_holds_no_local_path_and_its_run_json_runs_again(tmp_path):
    footage, output = tmp_path / "private footage", tmp_path / "out"
    write_film(footage / "a.mp4", [30, 12])
    (footage / "list.txt").write_text("a.mp4\ngone.mp4\n")
    chain = ("LoadVideos", {"path": str(footage / "list.txt")}), "SplitShots", "EncodeClips"
    graph = save(tmp_path / "graph.json", api_graph(*chain, ("FilterLength", {"min_seconds": 1}), "Export"))
    first = run(graph, output=output, cache=tmp_path / "private cache")
    assert "gone.mp4" in first.failed[0]["reason"] and len(first.dropped) == 2
    assert list_leaks(output, "private", tmp_path.name, str(ROOT)) == []
    assert run(output / "run.json", output=output).manifest == first.manifest


def test_benchmark_holds_no_local_path_and_repeats_here_and_from_a_copy(tmp_path):
    write_inputs(tmp_path / "private")
    graph = save(
        tmp_path / "graph.json", api_graph("LoadCases", "OpenCases", "ScoreSmoothness", "Leaderboard", "Export")
    )
    output = run(graph, tmp_path / "private/cases.jsonl", tmp_path / "out").folder
    assert list_leaks(output, "private", tmp_path.name) == []
    assert run(output / "benchmark.json", output=tmp_path / "again").summary["reproduction"]["same"]
    copy = shutil.copytree(output, tmp_path / "sent", ignore=shutil.ignore_patterns(".*"))
    assert run(copy / "benchmark.json", copy, tmp_path / "again").summary["reproduction"]["same"]


def test_text_that_starts_with_a_slash_stays_in_run_json(videos, tmp_path):
    graph = api_graph("LoadVideos", "SplitShots", "Export")
    graph["9"] = {"class_type": "PrimitiveString", "inputs": {"value": "/imagine a dog"}}
    output = run(save(tmp_path / "graph.json", graph), videos, tmp_path / "out").folder
    assert json.loads((output / "run.json").read_bytes())["graph"]["9"]["inputs"] == {"value": "/imagine a dog"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("No such file: '/home/ann/my films/a.mp4'", "No such file: 'a.mp4'"),
        (r"No such file: 'C:\\Users\\ann\\a.mp4'", "No such file: 'a.mp4'"),
        ("cannot open /mnt/nas/a.mp4 (errno 2)", "cannot open a.mp4 (errno 2)"),
        ('"day1/a.mp4" has 1/2 of 3 / 4, see https://example.org/a/b',) * 2,
    ],
)
def test_strip_directories(message, expected):
    assert strip_directories(message) == expected


def run_command(*arguments):
    return subprocess.run([sys.executable, ROOT / "runner/execute.py", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(("workers", "level"), [("0", "warning"), ("1", "warning"), ("1", "INFO")])
def test_traceback_goes_to_log_file_and_at_info_to_console(videos, tmp_path, workers, level):
    (videos / "broken.mp4").write_text("no video")
    options = "--input", videos, "--output", tmp_path / "out", "--workers", workers, "--log-level", level
    result = run_command("detect_shots", *options)
    log = (tmp_path / "out/run.log").read_text()
    assert result.returncode == 1 and "run.log" in result.stdout
    assert log.count("Split Shots failed on broken-") == 1 and 'File "media/container.py", line' in log
    assert ("Traceback (most" in result.stderr) == (level == "INFO")


def test_version_option():
    assert run_command("--version").stdout == f"shotwright {__version__}\n"
