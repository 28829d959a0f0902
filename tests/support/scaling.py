"""Running the command line with the stand-in nodes, in any of its ways, and checking what it leaves."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict

import psutil

from helpers import ROOT, rows, save, write_film
from shotwright.media.decode import read_video
from stand_ins import logged

SHOTWRIGHT = [sys.executable, ROOT / "tests/support/stand_ins.py"]
# Shots are dropped before and after a whole-set step, and encoded after it.
TWO_PHASES = "SplitShots", ("TrimClips", {"min_seconds": 0.5}), "Mishap", "EveryOther", "FilterMotion", "EncodeClips"


def chain_graph(*chain):
    graph = {}
    for number, link in enumerate(["LoadVideos", *chain, "Export"], 1):
        name, inputs = (link, {}) if isinstance(link, str) else link
        socket = {"LoadVideos": None, "SplitShots": "sources", "Export": "items"}.get(name, "clips")
        if name == "UseWeights":
            graph[f"w{number}"] = {"class_type": "ShotwrightWeights", "inputs": inputs}
            inputs = {"given": [f"w{number}", 0]}
        inputs = ({socket: [str(number - 1), 0]} if socket else {}) | inputs
        graph[str(number)] = {"class_type": f"Shotwright{name}", "inputs": inputs}
    return graph


class Site:
    """A folder with films, a graph and a log."""

    def __init__(self, folder, names=range(7), chain=TWO_PHASES, shots=(20, 8, 16, 14)):
        self.folder, self.log, self.prefix = folder, folder / "log", []
        self.log.mkdir(parents=True)
        for number, name in enumerate(names):
            write_film(folder / f"videos/{name}.mp4", shots, seed=number)
        self.use(*chain)
        self.environment = os.environ | {"STAND_IN_LOG": str(self.log), "PYTHONPATH": str(ROOT / "tests/support")}

    def use(self, *chain):
        save(self.folder / "graph.json", chain_graph(*chain))

    def model(self, name, gigabytes):
        (self.folder / name).mkdir()
        (self.folder / name / "config.json").write_text(str(gigabytes))
        (self.folder / name / "weights").write_text(name)
        return "UseWeights", {"folder": str(self.folder / name)}

    def start(self, output, *options):
        return self._open("run", "graph.json", "--input", "videos", "--output", output, *options)

    def _open(self, *arguments):
        command = [*self.prefix, *SHOTWRIGHT, *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams)

    def run(self, output, *options, code=0):
        return finish(self.start(output, *options), code)

    def command(self, *arguments, code=0, seconds=600):
        return finish(self._open(*arguments), code, seconds)

    def status(self, output):
        return json.loads(self.command("status", output, "--json"))

    def results(self, output):
        return rows(self.folder / output), rows(self.folder / output, "dropped")

    def failures(self, output):
        return {row["source"]: row["reason"] for row in self.results(output)[1] if row["status"] == "failed"}

    def wait_for_calls(self, count):
        wait_until(lambda: len(logged(self.log, "call")) >= count)


def finish(process, code=0, seconds=600):
    try:
        said = process.communicate(timeout=seconds)[0]
    finally:
        process.kill()
    assert process.returncode == code, said
    return said


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_videos_are_whole(folder):
    for row in rows(folder) if (folder / "manifest.jsonl").exists() else []:
        assert len(read_video(folder / row["video"])) == row["frame_count"]


def assert_gpus_were_shared_fairly(log, gigabytes):
    """A model is taken to be held from its loading to its last use. Returns the most workers on a GPU, by model."""
    loads, uses = logged(log, "load"), logged(log, "use")
    assert len({(load["pid"], load["model"]) for load in loads}) == len(loads)
    until = {(event["pid"], event["model"]): event["time"] for event in [*uses, *logged(log, "release")]}
    most = defaultdict(int)
    for load in loads:
        held = [
            other
            for other in loads
            if other["gpu"] == load["gpu"] and other["time"] <= load["time"] <= until[other["pid"], other["model"]]
        ]
        assert load["gpu"] in ("0", "1") and sum(other["gigabytes"] for other in held) <= gigabytes
        most[load["model"]] = max(most[load["model"]], len({other["pid"] for other in held}))
    return most
