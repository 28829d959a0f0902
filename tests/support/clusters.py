"""Ray, only ever inside network namespaces that have no route out; and GPUs that are only declared."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from helpers import ROOT
from scaling import wait_until

HEAD, WORKER = "10.213.0.1", "10.213.0.2"


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True).stdout


@contextmanager
def namespace():
    """With loopback alone. Whatever runs in it is killed at the end."""
    if not shutil.which("ip") or os.geteuid():
        pytest.skip("network namespaces need root and iproute2")
    name = f"shotwright-{uuid.uuid4().hex[:8]}"
    ip("netns", "add", name)
    try:
        ip("-n", name, "link", "set", "lo", "up")
        yield name
    finally:
        kill_all_in(name)
        ip("netns", "delete", name)


def processes_in(name):
    return [int(pid) for pid in ip("netns", "pids", name).split()]


def kill_all_in(name):
    while pids := processes_in(name):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def within(name):
    return ["ip", "netns", "exec", name]


class TwoNodes:
    """A head and a worker, joined by one cable, and started as the manual says."""

    def __init__(self, names, folder, environment):
        self.head, self.worker = names
        self.address, self.folder, self._started = f"{HEAD}:6379", folder, []
        own = {
            "RAY_AUTH_TOKEN": uuid.uuid4().hex,
            "TMPDIR": str(folder),
            "HF_HUB_OFFLINE": "1",
            "PYTHONUNBUFFERED": "1",
        }
        own["PATH"] = f"{environment['PATH']}{os.pathsep}{Path(sys.executable).parent}"
        # So that a lost node is missed within seconds.
        watchful = {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}
        self.environment = environment | own | watchful
        ip("-n", self.head, "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", self.worker)
        for name, address in zip(names, (HEAD, WORKER), strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "cable")
            ip("-n", name, "link", "set", "cable", "up")

    def start_head(self, *options):
        self._start(self.head, HEAD, options)

    def start_worker(self, *options):
        self._start(self.worker, WORKER, options)

    def _start(self, name, address, options):
        command = [*within(name), ROOT / "runner/ray/node.sh", HEAD, address, "--object-store-memory=200000000"]
        with (log := self.folder / f"{address}.log").open("w") as file:
            process = subprocess.Popen([*command, *options], env=self.environment, stdout=file, stderr=file)
        self._started.append(process)
        wait_until(lambda: "Ray runtime started" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()


@contextmanager
def two_nodes(environment):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="", ignore_cleanup_errors=True)))
        yield TwoNodes([stack.enter_context(namespace()) for _ in range(2)], folder, environment)


def declare_gpus(folder, count, gigabytes):
    """The environment in which nvidia-smi reports these."""
    folder.mkdir(exist_ok=True)
    (folder / "nvidia-smi").write_text("#!/bin/sh\n" + f"echo {round(gigabytes * 1e9 / 2**20)}\n" * count)
    (folder / "nvidia-smi").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
