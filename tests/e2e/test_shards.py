"""Job arrays on a shared folder."""

import os
import pickle
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT, assert_did_no_work, build, by_title, run_record, write_film
from scaling import SHOTWRIGHT, Site, finish
from shotwright.api import prepare
from shotwright.engine.shares import Shard
from shotwright.errors import Refused
from stand_ins import logged


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("shards"))
    site.run("alone", "--workers", 0)
    return site


def array(site, output, count, numbers=None):
    started = [site.start(output, "--shard", f"{number}/{count}") for number in numbers or range(count)]
    return [finish(process) for process in started]


def test_three_shards_give_the_same_manifest_and_leave_the_last_run_no_work(site):
    calls = len(logged(site.log, "call"))
    assert all("phase 1 of 2" in said for said in array(site, "three", 3))
    assert site.status("three")["next"] == "shards" and not (site.folder / "three/manifest.jsonl").exists()
    assert all("phase 2 of 2" in said for said in array(site, "three", 3))
    assert site.status("three")["next"] == "merge"
    assert "Of 3 shards: 3 finished" in site.command("status", "three")
    array(site, "three", 3, [1])  # once too often
    site.run("three")
    assert site.results("three") == site.results("alone") and site.status("three")["next"] == "nothing"
    assert len(logged(site.log, "call")) - calls == 21  # nobody went through another's sources again
    merged, alone = (run_record(site.folder / name) for name in ("three", "alone"))
    assert_did_no_work(merged)
    assert [(n["in"], n["out"], n["dropped"]) for n in merged["nodes"]] == [
        (n["in"], n["out"], n["dropped"]) for n in alone["nodes"]
    ]
    encoding = by_title(merged)["Encode Clips"]
    assert encoding["cached"] == encoding["in"] and encoding["shard_seconds"] > 0


def test_a_run_finishes_whatever_arrays_of_any_size_have_left(site):
    array(site, "some", 3, [0, 2])
    assert "phase 1 of 2" in array(site, "some", 3, [0])[0]  # it can't go on without shard 1
    array(site, "some", 2, [1])
    array(site, "some", 20, [19])  # more shards than sources
    site.run("some")
    assert site.results("some") == site.results("alone")


def test_shards_share_a_folder_but_not_with_their_twin_or_a_whole_run(tmp_path):
    site = Site(tmp_path, ["held", "z"], ["SplitShots", "Mishap"])
    first = site.start("out", "--shard", "0/3")
    try:
        site.wait_for_calls(1)
        assert "Another run (shard-0-of-3) is writing" in site.run("out", "--shard", "0/3", code=2)
        assert "Another run (shard-0-of-3) is writing" in site.run("out", code=2)
        assert "Another run" in site.command("store", "out", "--reclaim", "unused", code=2)
        site.run("out", "--shard", "2/3")
    finally:
        first.kill()
        first.communicate()


@pytest.mark.parametrize("change", ["setting", "file"])
def test_what_shards_handed_on_is_not_used_after_a_change(videos, tmp_path, change):
    build("cut_shots", videos, tmp_path / "out", shard="0/1")
    settings = ["Split Shots.detector=none"] if change == "setting" else []
    if change == "file":
        write_film(videos / "b.mp4", [25, 26], seed=9)
    outcome = build("cut_shots", videos, tmp_path / "out", *settings)
    assert outcome.manifest == build("cut_shots", videos, tmp_path / "fresh", *settings).manifest


def test_a_shards_failure_is_listed_at_the_end_and_tried_again_only_after_that(videos, tmp_path):
    (videos / "empty.mp4").touch()
    assert len(build("cut_shots", videos, tmp_path / "out", shard="0/1").failed) == 1
    merged, again = (build("cut_shots", videos, tmp_path / "out") for _ in range(2))
    assert merged.failed == again.failed and len(merged.failed) == 1
    assert by_title(merged.run)["Split Shots"]["seconds"] == 0 and "shard_seconds" not in str(again.run)


def test_auto_means_for_every_run_what_it_meant_for_the_shards(videos, tmp_path):
    build("cut_shots", videos, tmp_path / "out", shard="0/2", profile="large")
    assert build("cut_shots", videos, tmp_path / "out").run["profile"] == "large"
    assert build("cut_shots", videos, tmp_path / "out").run["profile"] == "small"


def test_a_share_can_hold_only_records(videos, tmp_path):
    class Command:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    build("cut_shots", videos, tmp_path / "out", shard="0/1")
    (share,) = (tmp_path / "out/.store/shares").rglob("shard-*")
    share.write_bytes(pickle.dumps(Command()))
    assert len(build("cut_shots", videos, tmp_path / "out").manifest) == 4
    assert "mkdir, which is no record" in (tmp_path / "out/run.log").read_text()
    assert not (tmp_path / "ran").exists()


@given(st.integers(0, 30), st.integers(1, 9))
def test_the_shares_are_all_the_sources_once_and_even(sources, count):
    shares = [Shard.parse(f"{number}/{count}").share_of(list(range(sources))) for number in range(count)]
    assert sorted(source for share in shares for source in share) == list(range(sources))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("text", ["", "3/3", "1", "-1/3", "0/0", "a/b", "1/2/3"])
def test_a_wrong_shard_is_refused(videos, text):
    with pytest.raises(Refused, match="--shard takes I/N"):
        prepare("cut_shots", inputs=[videos], shard=text)


SBATCH = """#!/usr/bin/env bash
# Queues a job for `drain` below, and prints its id.
tasks=0
while [[ $1 == -* ]]; do [[ $1 == --array=* ]] && tasks=$(seq 0 "${1#--array=0-}"); shift; done
own="SHOTWRIGHT_ROUND=$SHOTWRIGHT_ROUND SHOTWRIGHT_SLURM=$SHOTWRIGHT_SLURM"
for task in $tasks; do echo "$own SLURM_ARRAY_TASK_ID=$task bash $(printf '%q ' "$@")" >> "$QUEUE"; done
echo 1
"""


def test_the_slurm_files_chain_the_phases_and_make_up_for_a_lost_shard(site, tmp_path):
    programs = {"sbatch": SBATCH, "shotwright": f'#!/bin/sh\nexec {" ".join(map(str, SHOTWRIGHT))} "$@"\n'}
    for name, text in programs.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    queue = tmp_path / "queue"
    how = {"cwd": site.folder, "check": True, "capture_output": True}
    how["env"] = site.environment | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "QUEUE": str(queue)}
    subprocess.run([ROOT / "runner/slurm/submit.sh", "2", "by slurm", "graph.json", "--input", "videos"], **how)
    done = 1  # the first job is lost
    while done < len(jobs := queue.read_text().splitlines()):
        subprocess.run([shutil.which("bash"), "-c", jobs[done]], **how)
        done += 1
    assert site.results("by slurm") == site.results("alone") and done == 9
    assert_did_no_work(run_record(site.folder / "by slurm"))
