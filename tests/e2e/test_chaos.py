"""Builds whose workers, nodes and drivers are killed at random moments."""

import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import psutil
import pytest

from clusters import kill_all_in, processes_in, two_nodes, within
from helpers import assert_same_manifest, rows
from scaling import TWO_PHASES, Site, assert_videos_are_whole, finish, wait_until
from stand_ins import logged

pytestmark = pytest.mark.slow

KILLS = 20
CHAIN = [("Mishap", {"seconds": 0.25}) if link == "Mishap" else link for link in TWO_PHASES]


def stored(out):
    """How much has been made. It grows while a build really works, in either phase."""
    return sum(path.stat().st_size for path in out.glob(".store/results-2/*.places")) + len(
        [*out.glob(".store/media/*/*"), *out.glob("videos/*.mp4")]
    )


def survive(site, options, kill, kinds, seed):
    """Builds into fresh folders until each kind of kill has had its share, always while work is under way."""
    chance, landed, number = random.Random(seed), Counter(), 0
    victims = chance.sample([kinds[n % len(kinds)] for n in range(KILLS)], KILLS)
    while victims:
        out = site.folder / f"out-{(number := number + 1)}"
        process = site.start(out.name, *options)
        while victims and process.poll() is None:
            before = stored(out)
            wait_until(lambda: stored(out) > before or process.poll() is not None)  # noqa: B023
            time.sleep(chance.uniform(0, 2.5))
            if process.poll() is None and kill(victims[-1], process, chance):
                landed[victim := victims.pop()] += 1
                if victim == "driver":
                    process.wait()
                    process.stdout.close()
                    assert_videos_are_whole(out)
                    process = site.start(out.name, *options)
        finish(process)
        assert site.results(out.name) == site.results("alone")
        assert_videos_are_whole(out)
    assert landed.total() == KILLS and set(landed) == set(kinds)


def kill_one(processes, chance):
    with suppress(IndexError, psutil.NoSuchProcess):
        chance.choice(processes).kill()
        return True
    return False


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, range(30), CHAIN, (60, 8, 50, 40))
    site.run("alone", "--workers", 2)
    assert len(site.results("alone")[0]) == 60 and len(logged(site.log, "call")) == 90
    return site


def test_killing_workers_and_the_driver_loses_and_doubles_nothing(site):
    def kill(victim, process, chance):
        with suppress(psutil.NoSuchProcess):
            driver = psutil.Process(process.pid)
            return kill_one([driver] if victim == "driver" else driver.children(), chance)

    survive(site, ["--workers", 2], kill, ["worker", "driver"], seed=1)


def test_killing_actors_a_node_and_the_driver_of_ray_loses_and_doubles_nothing(site):
    with two_nodes(site.environment) as nodes:
        nodes.start_head("--num-cpus=1")
        nodes.start_worker("--num-cpus=1")
        site.prefix, site.environment = within(nodes.head), nodes.environment

        def kill(victim, process, chance):
            if victim == "node":
                kill_all_in(nodes.worker)
                nodes.start_worker("--num-cpus=1")
                return True
            pids = {*processes_in(nodes.head), *processes_in(nodes.worker)}
            ours = [p for p in psutil.process_iter(["cmdline"]) if p.pid in pids]
            actors = [p for p in ours if "ray::MapWorker" in "".join(p.info["cmdline"] or ())]
            return kill_one([p for p in ours if p.pid == process.pid] if victim == "driver" else actors, chance)

        survive(site, ["--ray", nodes.address], kill, ["actor", "node", "driver"], seed=2)


@pytest.mark.parametrize("way", ["workers", "shards", "ray"])
def test_the_demo_comes_out_the_same_in_every_way(demo_build, demo_list, tmp_path, way):
    site = Site(tmp_path, [])
    demo = partial(site.command, "run", "build_goku", "--demo", "--input", demo_list, "--output", "out", seconds=3000)
    if way == "ray":
        with two_nodes(site.environment) as nodes:
            nodes.start_head("--num-cpus=1")
            nodes.start_worker("--num-cpus=1")
            site.prefix, site.environment = within(nodes.head), nodes.environment
            demo("--ray", nodes.address)
    else:
        for number in [*range(3)] * 2 if way == "shards" else ():
            demo("--shard", f"{number}/3")
        demo("--workers", 2)
    assert_same_manifest(rows(tmp_path / "out"), rows(demo_build))
