"""The endpoint backend against `transformers serve`."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from endpoint_examples import IMAGE, KEY, KEY_VARIABLE, URL_VARIABLE, Rating, connect
from helpers import api_graph, build, by_title, save, write_frames
from shotwright.errors import Stopped
from shotwright.models.backends import LazyModel
from shotwright.models.downloads import in_hub_cache
from shotwright.models.profiles import PROFILES
from shotwright.models.roles import VisionLanguageModel


@pytest.fixture
def served_folder(tmp_path):
    """The small profile's model, set to take a picture as one tile and not as up to 17."""
    backend = PROFILES["small"][VisionLanguageModel]
    if not backend.is_downloaded():
        LazyModel(backend).ask([IMAGE], "What?", 1)
    (folder := tmp_path / "model").mkdir()
    for file in in_hub_cache(backend.name, backend.files).parent.iterdir():
        if file.name == "preprocessor_config.json":
            save(folder / file.name, json.loads(file.read_bytes()) | {"do_image_splitting": False})
        else:
            (folder / file.name).symlink_to(file)
    return str(folder)


@pytest.fixture
def real_server(served_folder, monkeypatch, tmp_path):
    """`transformers serve`, kept from the network."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    quiet = ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_UPDATE_CHECK", "DO_NOT_TRACK")
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", served_folder, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    with (log := tmp_path / "server.log").open("wb") as output:
        server = psutil.Popen(
            command, env=os.environ | dict.fromkeys(quiet, "1"), stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + 300
        while b"Uvicorn running" not in log.read_bytes():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
            time.sleep(0.2)
        monkeypatch.setenv(URL_VARIABLE, f"http://127.0.0.1:{port}/v1")
        monkeypatch.setenv(KEY_VARIABLE, KEY)
        yield served_folder
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.kill()
        server.wait()


def test_a_real_server_captions_two_clips_at_once(real_server, tmp_path):
    colours = {"blue": (20, 20, 220), "red": (220, 20, 20)}
    for name, colour in colours.items():
        write_frames(tmp_path / f"in/{name}.mp4", np.full((24, 96, 160, 3), colour, np.uint8))
    use, caption = {"model": real_server, "at_once": 2}, {"prompt": "What colour is this picture? Answer briefly."}
    chain = ("UseEndpoint", use), "LoadVideos", "SplitShots", ("CaptionClips", caption), "Export"
    outcome = build(save(tmp_path / "graph.json", api_graph(*chain)), tmp_path / "in", tmp_path / "out")
    assert [name for row in outcome.manifest for name in colours if name in row["caption"].lower()] == list(colours)
    counts = by_title(outcome.run)["Caption Clips"]
    assert counts["prompt_tokens"] > 2 * 64 and 0 < counts["reply_tokens"] <= 2 * 48

    # This server takes a schema but does not enforce it, and the model is too small to keep to one.
    reply = connect(real_server).complete([], ["Count to a hundred."], 3, Rating)
    assert reply.text and reply.cut_off
    with pytest.raises(Stopped, match="pinned"):
        connect("another").ask([IMAGE], "What?", 12)
