"""A small input can't ask for a huge download, or for endless work."""

import json
import os
import pty
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from helpers import ROOT, api_graph, build, pan, save, touch, write_source
from shotwright.api import prepare
from shotwright.cli import app
from shotwright.errors import BadVideo, Refused
from shotwright.graph.reader import read_workflow
from shotwright.media.sound import _lay_out
from shotwright.models.download_limit import check_download_size
from shotwright.models.profiles import QWEN_30B


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty model cache, and a hub on loopback that lists one repository of 40 GB and one of 1 GB."""
    for name, gigabytes in ("huge", 40), ("small", 1):
        files = [{"rfilename": "model.safetensors", "size": gigabytes * 10**9}, {"rfilename": "x.bin", "size": 10**11}]
        (path := tmp_path / "hub/api/models/someone" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"id": f"someone/{name}", "siblings": files}))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "hub")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name, value in ("ENDPOINT", f"http://127.0.0.1:{server.server_port}"), ("HUB_CACHE", str(tmp_path / "hf")):
            monkeypatch.setenv(f"HF_{name}", value)
            monkeypatch.setattr(constants, name if name == "ENDPOINT" else f"HF_{name}", value)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        yield
        server.shutdown()


def write_caption_graph(path, node_type, **widgets):
    graph = api_graph(("LoadVideos", {"settings": ["9", 0]}), "SplitShots", "CaptionShots", "Export")
    return save(path, graph | {"9": {"class_type": f"Shotwright{node_type}", "inputs": widgets}})


ROLE = {"role": "vision-language model"}


@pytest.mark.parametrize(
    ("node_type", "widgets", "options", "refused_gigabytes"),
    [
        ("Settings", {"profile": "paper"}, {}, 62),
        ("PinResults", {"profile": "large"}, {}, 18),
        ("UseModel", ROLE | {"like": "paper"}, {"profile": "large"}, 62),
        ("UseModel", ROLE | {"name": "someone/huge"}, {"profile": "small"}, 40),
        ("UseModel", ROLE | {"name": "someone/small"}, {}, None),
        ("UseModel", ROLE, {"settings": ["9.name=someone/huge"]}, None),
        ("Settings", {"profile": "paper"}, {"settings": ["Export.folder=paper"]}, 62),
        ("Settings", {}, {"profile": "paper"}, None),
        ("Settings", {}, {"settings": ["9.profile=paper"]}, None),
        ("Settings", {"profile": "paper"}, {"allow_downloads": True}, None),
    ],
)
def test_large_download_needs_user_consent(hub, videos, tmp_path, node_type, widgets, options, refused_gigabytes):
    graph = write_caption_graph(tmp_path / "graph.json", node_type, **widgets)
    prepare_graph = partial(prepare, graph, inputs=videos, output=tmp_path / "out", **options)
    if refused_gigabytes:
        with pytest.raises(Refused, match=f"about {refused_gigabytes} GB .* --allow-downloads"):
            prepare_graph()
    else:
        assert len(prepare_graph().builds) == 1


def test_pinned_revision_counts_as_a_download_though_another_is_cached(hub, tmp_path):
    repository = tmp_path / "hf/models--Qwen--Qwen3-VL-30B-A3B-Instruct"
    touch(repository, "refs/main", *(f"snapshots/{'a' * 40}/{name}" for name in ("config.json", "model.safetensors")))
    (repository / "refs/main").write_text("a" * 40)
    check_download_size([QWEN_30B, replace(QWEN_30B, pinned="a" * 40)])
    with pytest.raises(Refused, match="about 62 GB"):
        check_download_size([replace(QWEN_30B, pinned="b" * 40)])


def test_dry_run_lists_large_download(hub, videos, tmp_path):
    graph = write_caption_graph(tmp_path / "graph.json", "Settings", profile="paper")
    result = CliRunner().invoke(app, ["run", str(graph), "--input", str(videos), "--dry-run"])
    assert result.exit_code == 0 and "62.00 GB" in result.output


@pytest.mark.parametrize(("answer", "status"), [(b"n\n", 2), (b"y\n", 1)])
def test_terminal_asks_before_large_download(hub, videos, tmp_path, answer, status):
    """After a yes the run starts, and stops only because this hub has no such model."""
    graph = write_caption_graph(tmp_path / "graph.json", "Settings", profile="paper")
    controller, terminal = pty.openpty()
    os.write(controller, answer)
    command = [sys.executable, ROOT / "runner/execute.py", graph, "--input", videos, "--output", tmp_path / "out"]
    environment = os.environ | {"TERM": "dumb"}  # progress bars would fill the terminal, which nothing reads yet
    result = subprocess.run(
        command, stdin=terminal, stdout=terminal, stderr=subprocess.PIPE, env=environment, timeout=120
    )
    assert result.returncode == status and b"Download them?" in os.read(controller, 10_000)
    assert (b"could not be downloaded" in result.stderr) == (status == 1)


@pytest.mark.parametrize(("graph", "settings"), [("edit_video", ["Instruction.text=zoom in"]), ("cut_shots", [])])
def test_timestamp_leap_fails_with_its_position(tmp_path, graph, settings):
    ticks = [index + (index >= 10) * 24 * 360_000 for index in range(20)]
    source = write_source(tmp_path / "leap.mkv", pan(0, 20), ticks=ticks, options={"bf": "0"})
    (row,) = build(graph, source, tmp_path / "out", *settings).failed
    assert "timestamps leap by 360,000 s after frame 9" in row["reason"]


def test_frame_held_for_a_minute_is_retimed(tmp_path):
    source = write_source(tmp_path / "held.mkv", pan(0, 3), ticks=[0, 1440, 1441], options={"bf": "0"})
    graph = save(tmp_path / "graph.json", api_graph("LoadVideos", "SplitShots", ("RetimeClips", {"fps": 24}), "Export"))
    (row,) = build(graph, source, tmp_path / "out").manifest
    assert row["frame_count"] == pytest.approx(1442, abs=1)


def test_audio_gap_of_hours_is_not_filled():
    with pytest.raises(BadVideo, match="audio has a gap of 7,200 s"):
        next(_lay_out(iter([]), 0, 7200 * 48_000, 48_000, 2))


def make_reroute_chain(reroute_count, slot_count, reroute_slot_count=1):
    nodes, links = [{"id": 0, "type": "ShotwrightLoadVideos"}], []
    for index in range(1, reroute_count + 2):
        nodes.append({"id": index, "type": "Reroute", "inputs": [{"link": index}] * reroute_slot_count})
        links.append([index, index - 1, 0, index, 0, "*"])
    nodes[-1] |= {"type": "ShotwrightSplitShots", "inputs": [{"name": "sources", "link": index}] * slot_count}
    return {"nodes": nodes, "links": links}


def make_repeated_subgraph(instance_count, slot_count):
    inner = {"id": 1, "type": "ShotwrightSplitShots", "inputs": [{"name": "sources"}] * slot_count}
    nodes = [{"id": index, "type": "inner"} for index in range(instance_count)]
    return {"nodes": nodes, "definitions": {"subgraphs": [{"id": "inner", "nodes": [inner]}]}}


@pytest.mark.parametrize(
    "graph",
    [make_reroute_chain(4000, 20_000), make_reroute_chain(1, 20_000, 20_000), make_repeated_subgraph(2000, 20_000)],
)
def test_graph_with_quadratic_reading_cost_is_refused(graph):
    with pytest.raises(Refused, match="too complex"):
        read_workflow(graph, "shared")


def test_long_reroute_chain_is_read():
    assert list(read_workflow(make_reroute_chain(4000, 1), "shared").nodes) == ["0", "4001"]
