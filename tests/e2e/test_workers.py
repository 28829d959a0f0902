"""Worker processes on one machine, and what befalls them."""

import os
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from clusters import declare_gpus
from helpers import by_title, run_record
from scaling import Site, assert_gpus_were_shared_fairly, assert_videos_are_whole, finish, is_gone, wait_until
from stand_ins import logged


def test_two_workers_give_what_one_process_does(tmp_path):
    site = Site(tmp_path)
    site.run("alone", "--workers", 0)
    site.run("two", "--workers", 2)
    kept, dropped = site.results("two")
    assert (kept, dropped) == site.results("alone") and len(kept) == len(dropped) == 14
    assert len({call["pid"] for call in logged(site.log, "call")}) == 3
    alone, two = (run_record(tmp_path / name)["nodes"] for name in ("alone", "two"))
    assert [[node[key] for key in ("in", "out", "dropped", "cached")] for node in alone] == [
        [node[key] for key in ("in", "out", "dropped", "cached")] for node in two
    ]


def test_by_default_a_file_that_crashes_or_hangs_a_worker_costs_that_file_only(tmp_path):
    site = Site(tmp_path, ["a", "crash", "cuda", "error", "hang", "kill", "z"], ["SplitShots", "Mishap"], [10, 10])
    site.run("out", "--timeout", 5, code=1)
    assert site.failures("out") == {
        "crash.mp4": "a worker crashed (Segmentation fault), 2 times",
        "cuda.mp4": "a worker crashed (RuntimeError: CUDA error: device-side assert triggered), 2 times",
        "error.mp4": "KeyError: 'x'",
        "hang.mp4": "a worker hung for 5 s (--timeout), 2 times",
        "kill.mp4": "a worker was killed 5 times, perhaps for lack of memory",
    }
    kept, dropped = site.results("out")
    assert [row["source"] for row in kept] == ["a.mp4"] * 2 + ["z.mp4"] * 2 and len(dropped) == 10
    calls = Counter(call["source"] for call in logged(site.log, "call"))
    assert (calls["crash.mp4"], calls["hang.mp4"], calls["kill.mp4"]) == (2, 2, 5)
    assert by_title(run_record(tmp_path / "out"))["Mishap"]["in"] == 14


def test_slow_work_that_gets_on_is_no_hang(tmp_path):
    site = Site(tmp_path, ["a"], ["SplitShots", ("Mishap", {"seconds": 0.6})], [10] * 10)
    site.run("out", "--timeout", 5)
    assert len(logged(site.log, "call")) == 10


def test_a_pipe_among_the_videos_fails_at_once(tmp_path):
    site = Site(tmp_path, ["a"], ["SplitShots"])
    os.mkfifo(tmp_path / "videos/pipe.mp4")
    site.run("out", code=1)
    assert "not a regular file" in site.failures("out")["pipe.mp4"]


def test_a_model_that_crashes_as_it_loads_stops_the_run_and_blames_no_file(tmp_path):
    site = Site(tmp_path, range(2))
    site.use("SplitShots", site.model("fatal", 1))
    assert "Stopped: While loading fatal, a worker crashed (Aborted), 2 times." in site.run("out", code=1)
    assert not (tmp_path / "out/manifest.jsonl").exists()


@pytest.mark.parametrize("workers", [0, 2])
def test_one_source_failing_after_another_stops_the_run_unless_it_is_told_to_go_on(tmp_path, workers):
    site = Site(tmp_path, [f"error-{number}" for number in range(60)], ["SplitShots", "Mishap"], [3])
    said = site.run("out", "--workers", workers, code=1)
    assert "Mishap failed on 2" in said and "sources in a row" in said and len(logged(site.log, "call")) < 45
    assert not (tmp_path / "out/manifest.jsonl").exists()
    site.run("out", "--workers", workers, "--keep-going", code=1)
    assert len(site.failures("out")) == 60


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_ended_leaves_no_worker_says_so_and_resumes(tmp_path, how):
    site = Site(tmp_path, [0, 1, 2, "held"], ["SplitShots", "Mishap", "EncodeClips"])
    process = site.start("out", "--workers", 2)
    site.wait_for_calls(6)
    assert site.status("out")["next"] == "wait"
    assert "Another run is writing" in site.run("out", code=2)
    process.send_signal(how)
    said = finish(process, 1 if how == signal.SIGTERM else -how)
    wait_until(lambda: all(is_gone(call["pid"]) for call in logged(site.log, "call")), 10)
    status = site.status("out")
    assert (status["next"], status["runs"][0]["state"]) == ("run", "stopped" if how == signal.SIGTERM else "died")
    assert how == signal.SIGKILL or "run the same command to go on" in said

    (site.log / "let go").touch()
    site.run("out", "--workers", 2)
    assert len(site.results("out")[0]) == 16 and by_title(run_record(tmp_path / "out"))["Mishap"]["cached"] > 0
    assert "It is finished." in site.command("status", "out")


@pytest.mark.parametrize("kilobytes", [48, 160, 330])
def test_a_disk_that_fills_up_stops_the_run_and_loses_nothing(tmp_path, kilobytes):
    if os.geteuid() or not shutil.which("mount"):
        pytest.skip("mounting a small disk needs root")
    site, disk = Site(tmp_path), tmp_path / "disk"
    site.run("roomy")
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", disk], check=True)
    try:
        said = site.run("disk/out", "--workers", 2, code=1)
        assert "Stopped:" in said and "the disk is full" in said and "Traceback" not in said
        assert_videos_are_whole(disk / "out")
        subprocess.run(["mount", "-o", "remount,size=20m", disk], check=True)
        site.run("disk/out")
        assert site.results("disk/out") == site.results("roomy")
        assert_videos_are_whole(disk / "out")
    finally:
        subprocess.run(["umount", disk], check=True)


def test_workers_load_each_model_once_and_never_overfill_a_gpu(tmp_path):
    site = Site(tmp_path, range(4))
    site.use("SplitShots", *(site.model(*model) for model in [("light", 2), ("a", 20), ("b", 20), ("c", 20)]))
    site.environment |= declare_gpus(tmp_path / "bin", 2, 24)
    site.run("out", "--workers", 4)
    assert assert_gpus_were_shared_fairly(site.log, 24) == {"light": 2, "a": 1, "b": 1, "c": 1}
    loads = Counter(load["model"] for load in logged(site.log, "load"))
    assert loads == {model["name"]: model["loads"] for model in run_record(tmp_path / "out")["models"]}
    assert loads["a"] == loads["b"] == loads["c"] == 2
