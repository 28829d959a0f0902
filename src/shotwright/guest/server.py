"""A ComfyUI on loopback, with the user's packs, models and inputs. What it writes goes to a folder that is deleted."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
import weakref
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from shotwright.engine.gpus import find_gpus
from shotwright.errors import Stopped
from shotwright.progress import report

START, END = "ShotwrightSectionStart", "ShotwrightSectionEnd"
START_SECONDS, POLL_SECONDS = 900, 0.05
PYTHONS = [Path(home, program) for home in (".venv", "venv") for program in ("bin/python", "Scripts/python.exe")]
PYTHONS.append(Path("../python_embeded/python.exe"))  # the portable build's
QUIET = {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

Prompt = dict[str, dict[str, Any]]


def get_offline_flag(checkout: Path) -> str:
    """ComfyUI 0.50 deprecates --disable-api-nodes in favour of --offline, which 0.30 rejects."""
    with suppress(OSError):
        if b'"--offline"' in (checkout / "comfy/cli_args.py").read_bytes():
            return "--offline"
    return "--disable-api-nodes"


class ComfyServer:
    def __init__(self, checkout: Path, on_cpu: bool = False) -> None:
        self._checkout = checkout
        self._on_cpu = on_cpu or not (find_gpus().ids or sys.platform == "darwin" or shutil.which("rocm-smi"))
        self._start()

    def _start(self) -> None:
        self._folder = folder = Path(mkdtemp(prefix="shotwright-comfyui-"))
        (folder / "user").mkdir()
        (folder / "paths.yaml").write_text(
            json.dumps({"runner": {"custom_nodes": str(Path(__file__).parent / "pack")}})
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        own = next(filter(Path.is_file, (self._checkout / python for python in PYTHONS)), None)
        command = [own or sys.executable, "main.py", "--listen", "127.0.0.1", "--port", str(self._port)]
        command += [get_offline_flag(self._checkout), "--disable-auto-launch", "--database-url", "sqlite:///:memory:"]
        command += ["--extra-model-paths-config", folder / "paths.yaml", "--user-directory", folder / "user"]
        command += ["--output-directory", folder / "output", "--temp-directory", folder, *["--cpu"] * self._on_cpu]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environment |= QUIET | {"SHOTWRIGHT_EXCHANGE": str(folder)}
        with (folder / "log.txt").open("wb") as log:
            self._process = subprocess.Popen(
                command, cwd=self._checkout, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log
            )
        self.close = weakref.finalize(self, _end, self._process, folder)
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                if self._call(f"/object_info/{END}"):
                    return
                break
            time.sleep(4 * POLL_SECONDS)
        problem = self._last_words()
        self.close()
        raise Stopped(f'ComfyUI in "{self._checkout}" did not start: {problem}')

    def node_types(self) -> dict[str, Any]:
        return self._call("/object_info")

    def edit(self, prompt: Prompt, titles: dict[str, str], taken: dict[str, Any]) -> dict[str, Any]:
        if self._process.poll() is not None:  # the last item killed it
            self.close()
            self._start()
        np.savez(self._folder / "taken.npz", **taken)
        item = {"item": uuid.uuid4().hex}
        given = {START: item, END: item}
        prompt = {
            id: node | {"inputs": node["inputs"] | given.get(node["class_type"], {})} for id, node in prompt.items()
        }
        try:
            history = self._wait(self._call("/prompt", {"prompt": prompt})["prompt_id"])
        except HTTPError as error:
            raise Stopped(f"ComfyUI refuses the section: {_complaints(json.load(error), titles)}") from None
        for kind, details in history["status"]["messages"]:
            if kind == "execution_error":
                raise RuntimeError(
                    f"{titles.get(details['node_id'], details['node_type'])}: {details['exception_message'].strip()}"
                )
        said = [text for output in history["outputs"].values() for text in output.get("instruction", ())]
        if len(said) != 1:
            raise RuntimeError(f"the section gave {len(said)} results, not one")
        with np.load(self._folder / "put.npz") as put:
            return {**put, "instruction": said[0]}

    def _wait(self, prompt_id: str) -> dict[str, Any]:
        logged = 0
        while self._process.poll() is None:
            with suppress(OSError):  # it may be too busy to answer
                if history := self._call(f"/history/{prompt_id}"):
                    return history[prompt_id]
            if logged != (logged := (self._folder / "log.txt").stat().st_size):
                report(0, 1)  # a sampler writes its steps there, so it has not hung
            time.sleep(POLL_SECONDS)
        raise RuntimeError(f"ComfyUI died: {self._last_words()}")

    def _call(self, path: str, body: Any = None) -> Any:
        data = body and json.dumps(body).encode()
        request = Request(f"http://127.0.0.1:{self._port}/api{path}", data, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)

    def _last_words(self) -> str:
        return " ".join((self._folder / "log.txt").read_text(errors="replace").strip().splitlines()[-3:])


def _end(process: subprocess.Popen[bytes], folder: Path) -> None:
    with process:
        process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def _complaints(reply: dict[str, Any], titles: dict[str, str]) -> str:
    errors = [(id, error) for id, node in reply["node_errors"].items() for error in node["errors"]]
    listed = [f'"{titles[id]}": {error["message"]}: {error["details"]}' for id, error in errors]
    return "; ".join(listed) or reply["error"]["message"]
