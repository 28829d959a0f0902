"""A real Ray, in network namespaces that have no route out."""

import shutil
from collections import Counter

import pytest

from clusters import HEAD, declare_gpus, kill_all_in, namespace, processes_in, two_nodes, within
from helpers import run_record
from scaling import TWO_PHASES, Site, assert_gpus_were_shared_fairly, finish, wait_until
from shotwright.api import prepare
from shotwright.engine.cluster import Cluster, Machine
from shotwright.errors import Refused
from stand_ins import logged

OUTSIDE = "Failed to determine local IP"  # as Ray says here when it looks for a route to the internet


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Only the worker node has GPUs: two of 24 GB."""
    site = Site(tmp_path_factory.mktemp("ray"))
    site.run("alone", "--workers", 0)
    with two_nodes(site.environment | declare_gpus(site.folder / "bin", 2, 24)) as nodes:
        nodes.start_head("--num-cpus=1", "--num-gpus=0")
        nodes.start_worker("--num-cpus=4", "--num-gpus=2")
        site.prefix, site.environment = within(nodes.head), nodes.environment
        yield site, nodes


@pytest.fixture
def site(cluster):
    site = cluster[0]
    site.use(*TWO_PHASES)
    for path in site.log.iterdir():
        path.unlink()
    return site


def test_two_nodes_give_the_same_manifest_and_a_crash_costs_its_file_only(site, cluster):
    shutil.copy(site.folder / "videos/0.mp4", crash := site.folder / "videos/crash.mp4")
    try:
        said = site.run("out", "--ray", cluster[1].address, code=1)
    finally:
        crash.unlink()
    (kept, dropped), alone = site.results("out"), site.results("alone")
    assert (kept, [row for row in dropped if row["source"] != "crash.mp4"]) == alone
    assert site.failures("out") == {"crash.mp4": "a worker crashed (Segmentation fault), 2 times"}
    assert OUTSIDE not in said + (cluster[1].folder / f"{HEAD}.log").read_text()


def test_more_big_models_than_gpus_take_turns_and_each_loads_once_in_an_actor(site, cluster):
    site.use("SplitShots", *(site.model(*model) for model in [("light", 2), ("a", 20), ("b", 20), ("c", 20)]))
    site.run("models", "--ray", cluster[1].address)
    most = assert_gpus_were_shared_fairly(site.log, 24)
    assert most["light"] <= 2 and most["a"] == most["b"] == most["c"] == 1
    loads = Counter(load["model"] for load in logged(site.log, "load"))
    assert loads == {model["name"]: model["loads"] for model in run_record(site.folder / "models")["models"]}
    assert max(loads[name] for name in "abc") <= 2 and len(logged(site.log, "use")) == 4 * 28


def test_the_work_goes_on_when_a_node_is_lost_for_good(site, cluster):
    nodes = cluster[1]
    process = site.start("lost", "--ray", nodes.address, "--set", "Mishap.seconds=0.3")
    wait_until(lambda: {call["pid"] for call in logged(site.log, "call")} & set(processes_in(nodes.worker)))
    kill_all_in(nodes.worker)
    finish(process)
    assert [row["id"] for row in site.results("lost")[0]] == [row["id"] for row in site.results("alone")[0]]
    assert not site.failures("lost")


def test_with_no_address_a_ray_is_started_and_ended(tmp_path):
    site = Site(tmp_path, range(3), ["SplitShots", "Mishap"])
    with namespace() as name:
        site.prefix = within(name)
        assert OUTSIDE not in site.run("out", "--ray")
        wait_until(lambda: not processes_in(name), 20)
    assert len(site.results("out")[0]) == 12


@pytest.mark.parametrize(
    ("gpus", "profile"),
    [
        ([], "small"),
        ([(80, True), (24, True)], "large"),
        ([(80, True), (16, True)], "small"),
        ([(80, True), (80, False)], "small"),
    ],
)
def test_auto_looks_at_the_machines_with_gpus_and_not_at_the_head(monkeypatch, gpus, profile):
    machines = [Machine(4, 16, 0, 0, False), *(Machine(16, 128, 8, *gpu) for gpu in gpus)]
    monkeypatch.setattr(Cluster, "_survey", lambda self: machines)
    assert Cluster("auto").choose_profile() == profile


@pytest.mark.parametrize(
    ("options", "message"),
    [({"ray": "ray://head:10001"}, "can't run through a ray://"), ({"ray": "", "shard": "0/2"}, "Leave out --workers")],
)
def test_what_ray_cannot_do_is_refused_before_it_starts(videos, options, message):
    with pytest.raises(Refused, match=message):
        prepare("cut_shots", inputs=[videos], **options)
