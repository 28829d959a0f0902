"""A build that is killed at random moments ends the same, and repeats nothing."""

import json
import random
import re
import subprocess
import sys
import time

import pytest

from helpers import ROOT, api_graph, assert_same_manifest, build, by_title, rows, run_record, save, write_film
from shotwright.media.decode import read_video

EXECUTE = [sys.executable, ROOT / "runner/execute.py"]


def finished_work(out):
    """The key of every whole result in the store, once for each time it was made, and when each folder was."""
    lines = [line for path in out.glob(".store/results-2/*.jsonl") for line in path.read_bytes().splitlines(True)]
    folders = {path: path.stat().st_mtime_ns for path in out.glob(".store/media/*/*")}
    # A bare hexadecimal value is a file's digest, not a result.
    return [
        line[:32] for line in lines if line.endswith(b"\n") and not re.fullmatch(rb"\w{32} \w{32}\n", line)
    ], folders


def kill_and_resume(command, out, gains):
    """Kill a build each time it has stored so many more results, then let it finish. Returns how many kills landed."""

    def stored():
        keys, folders = finished_work(out)
        return len(keys) + len(folders)

    kills, made = 0, {}
    for gain in gains:
        goal, process = stored() + gain, subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None and stored() < goal:
            time.sleep(0.01)
        process.kill()
        kills += process.wait() != 0
        made = finished_work(out)[1] | made
        for row in rows(out) if (out / "manifest.jsonl").exists() else []:
            assert (
                len(read_video(out / row.get("video", row.get("mask_video")))) == row["end_frame"] - row["start_frame"]
            )
    subprocess.run(command, check=True, capture_output=True)
    keys, folders = finished_work(out)
    assert len(keys) == len(set(keys))
    assert made.items() <= folders.items()
    return kills


def test_killed_at_random_moments_a_build_ends_the_same_and_repeats_nothing(tmp_path):
    for number in range(12):
        write_film(tmp_path / f"videos/{number}.mp4", [30, 30, 30], seed=number)
    graph = save(
        tmp_path / "graph.json", api_graph("LoadVideos", "SplitShots", "FilterMotion", "EncodeClips", "Export")
    )
    whole = build(graph, tmp_path / "videos", tmp_path / "whole")

    chance, out = random.Random(0), tmp_path / "out"
    command = [*EXECUTE, graph, "--input", tmp_path / "videos", "--output", out]
    assert kill_and_resume(command, out, [chance.randint(5, 17) for _ in range(7)]) >= 3
    assert rows(out) == json.loads(json.dumps(whole.manifest))
    assert by_title(run_record(out))["Encode Clips"]["cached"] > 0


@pytest.mark.slow
def test_the_demo_survives_being_killed_again_and_again(demo_build, demo_list, tmp_path):
    chance, out = random.Random(1), tmp_path / "out"
    command = [*EXECUTE, "build_goku", "--demo", "--input", demo_list, "--output", out]
    assert kill_and_resume(command, out, [chance.randint(2, 5) for _ in range(5)]) >= 4
    assert_same_manifest(rows(out), rows(demo_build))
