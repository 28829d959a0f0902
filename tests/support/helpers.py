"""Generated footage with known content, and readers for what a build writes."""

import json
import os
import socket
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from shotwright.api import prepare
from shotwright.media.decode import read_video
from shotwright.media.encode import write_video

ROOT = Path(__file__).resolve().parents[2]


def scenery(seed, width, height):
    chance = np.random.default_rng(seed)
    coarse = cv2.resize(chance.uniform(30, 225, (4, 8, 3)), (width, height), interpolation=cv2.INTER_CUBIC)
    fine = cv2.resize(chance.normal(0, 14, (height // 2, width // 2)), (width, height))
    return (coarse + fine[..., None]).clip(0, 255).astype(np.uint8)


def pan(seed, count, speed=1, size=(160, 96)):
    scene = scenery(seed, size[0] + count * speed, size[1])
    return np.stack([scene[:, n * speed : n * speed + size[0]] for n in range(count)])


def write_frames(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, frames, Fraction(24))
    return path


def write_film(path, shot_lengths, seed=0):
    return write_frames(path, shots(shot_lengths, seed))


def write_source(path, frames, codec="libx264", rate=24, ticks=None, options=None, container_options=None, **extras):
    """Frames as some camera or tool would save them. `prepare` may change the stream, or add others to the file."""
    frames = [av.VideoFrame.from_ndarray(f, format="rgb24") if isinstance(f, np.ndarray) else f for f in frames]
    with av.open(path, "w", options=container_options or {}) as container:
        stream = container.add_stream(codec, rate, options={"g": "12", "bf": "2", **(options or {})})
        stream.codec_context.width, stream.codec_context.height = frames[0].width, frames[0].height
        stream.codec_context.pix_fmt = extras.get("pix_fmt", "yuv420p")
        others = extras.get("prepare", lambda container, stream: None)(container, stream) or []
        packets = list(others)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = ticks[number] if ticks else number, 1 / Fraction(rate)
            packets += stream.encode(frame)
        packets += stream.encode()
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base) if others else packets)
    return path


def write_numbered(path, count, **how):
    """Each frame shows its own number in binary, as eight stripes."""
    stripes = (np.repeat(np.unpackbits(np.uint8([number])) * 200 + 20, 16) for number in range(count))
    return write_source(path, [np.tile(row[None, :, None], (64, 1, 3)) for row in stripes], **how)


def shots(lengths, seed=0):
    return np.concatenate([pan((seed, n), count) for n, count in enumerate(lengths)])


def cut_shots(source, *settings):
    """The outcome of the bundled graph, and the frames of each clip that it wrote."""
    outcome = build("cut_shots", source, source.parent / f"{source.name} out", *settings)
    return outcome, [read_video(outcome.folder / row["video"]) for row in outcome.manifest]


def ranges(rows):
    return [(row["start_frame"], row["end_frame"]) for row in rows]


def numbers_on(frames):
    return [int(np.packbits(frame[32, 8::16, 1] > 120)[0]) for frame in frames]


def api_graph(*chain):
    """An API file for nodes in a row. Each is a name, or a name and its inputs."""
    from shotwright.graph.registry import all_nodes

    graph = {}
    for number, link in enumerate(chain, 1):
        name, inputs = (link, {}) if isinstance(link, str) else link
        first = {all_nodes()[f"Shotwright{name}"].sockets[0].name: [str(number - 1), 0]} if number > 1 else {}
        graph[str(number)] = {"class_type": f"Shotwright{name}", "inputs": first | inputs}
    return graph


def save(path, graph):
    path.write_text(json.dumps(graph))
    return path


def build(graph, inputs, output, *settings, **options):
    (outcome,) = prepare(graph, inputs=[inputs], output=output, settings=settings, **options).run()
    return outcome


def launch_two(script, *arguments):
    """As on two GPUs; with none, the processes meet over gloo. Gives what they print."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = ["--main_process_ip", "127.0.0.1", "--main_process_port", str(free.getsockname()[1])]
    command = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2", *meeting]
    quiet = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    quiet["PYTHONPATH"] = str(Path(__file__).parent)  # the script may be a test module
    done = subprocess.run(
        [*command, script, *arguments], env=os.environ | quiet, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rows(folder, name="manifest"):
    return [json.loads(line) for line in (folder / f"{name}.jsonl").read_bytes().splitlines()]


def run_record(folder):
    return json.loads((folder / "run.json").read_bytes())


def by_title(run):
    return {node["title"]: node for node in run["nodes"]}


def assert_same_manifest(a, b):
    assert [row | {"scores": None} for row in a] == [row | {"scores": None} for row in b]
    for first, second in zip(a, b, strict=True):
        assert first["scores"] == pytest.approx(second["scores"], abs=1e-3)


def assert_did_no_work(run):
    assert sum(node["frames_decoded"] for node in run["nodes"]) == 0
    assert sum(model["loads"] for model in run["models"]) == 0


def rolling_ball(count=17, size=(160, 96)):
    """A red ball that crosses a lawn, and its masks."""
    y, x = np.ogrid[: size[1], : size[0]]
    masks = np.stack([np.hypot(x - size[0] * at, y - size[1] / 2) < size[1] / 6 for at in np.linspace(0.3, 0.7, count)])
    lawn = scenery(3, *size).astype(float)
    lawn += (80, 130, 70) - cv2.GaussianBlur(lawn, (0, 0), 4)  # the same ground everywhere, so that it may be moved
    return np.where(masks[..., None], np.uint8([200, 30, 30]), lawn.astype(np.uint8)), masks


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
