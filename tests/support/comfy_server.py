"""A real ComfyUI with the pack installed, on loopback, with its outside calls off."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import Request, urlopen

from helpers import ROOT
from shotwright.guest.server import get_offline_flag


@dataclass
class Server:
    url: str
    base: Path

    def call(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(f"{self.url}/api{path}", data, {"Content-Type": "application/json"}), timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def wait(self, queued, seconds=3000):
        assert not queued["node_errors"]
        for _ in range(seconds * 20):
            if history := self.call(f"/history/{queued['prompt_id']}"):
                return history[queued["prompt_id"]]
            time.sleep(0.05)
        raise TimeoutError

    def run(self, prompt):
        return self.wait(self.call("/prompt", {"prompt": prompt}))


def node(class_type, **inputs):
    return {"class_type": class_type, "inputs": inputs}


def error_of(history):
    return "".join(
        said["exception_message"] for kind, said in history["status"]["messages"] if kind == "execution_error"
    )


def succeeded(history):
    assert history["status"]["status_str"] == "success", error_of(history)
    return history["outputs"]


@contextmanager
def serve(comfyui, base, pack=ROOT):
    for name in ("custom_nodes", "input", "output", "user", "models", "listed"):
        (base / name).mkdir()
    (base / "custom_nodes/shotwright").symlink_to(pack)
    (base / "custom_nodes/probe_pack.py").symlink_to(ROOT / "tests/support/probe_pack.py")
    (base / "paths.yaml").write_text("mine:\n  shotwright: listed\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, Path(comfyui, "main.py"), "--cpu", "--listen", "127.0.0.1", "--port", str(port)]
    command += [get_offline_flag(Path(comfyui)), "--disable-auto-launch", "--base-directory", base]
    command += ["--database-url", "sqlite:///:memory:", "--extra-model-paths-config", base / "paths.yaml"]
    server = Server(f"http://127.0.0.1:{port}", base)
    with (base / "log.txt").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"DO_NOT_TRACK": "1"})
    try:
        for _ in range(360):
            assert process.poll() is None, (base / "log.txt").read_text()
            with suppress(OSError):
                server.call("/settings", {"Comfy.TutorialCompleted": True})
                break
            time.sleep(0.5)
        yield server
    finally:
        process.kill()
        process.wait()
