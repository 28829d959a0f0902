"""A crew on Ray Data. A group is a dataset of units and a pool of actors, which Ray places, feeds and restarts."""

import logging
import os
import pickle
import secrets
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from shotwright import __version__
from shotwright.engine.crew import THREAD_VARIABLES, Member
from shotwright.engine.gpus import find_gpus, local_models, workers_per_gpu
from shotwright.engine.units import Brief, Done, Glance, Unit
from shotwright.errors import Refused, Stopped
from shotwright.graph.plan import Plan, Step
from shotwright.models.profiles import MIN_CARD_BYTES, choose_profile, has_large_weights
from shotwright.process import tune_for_models

NEW = "local"  # Ray's own word for a cluster that is started for the run
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_AUTO_CONNECT": "0"}
BACKEND_LOG = "RAY_BACKEND_LOG_LEVEL"  # at its usual level, every pool of Ray Data prints an error that is none
CPU_WORKER_GIGABYTES = 1  # asked for each actor without a GPU, beside its weights
OBJECT_STORE_BYTES = 2 * 10**9  # only records pass through it


@dataclass(frozen=True)
class Machine:
    cores: int
    gigabytes: float
    gpus: int
    gpu_gigabytes: float
    has_large_weights: bool


class Cluster:
    def __init__(self, address: str) -> None:
        if not ((found := find_spec("ray")) and found.origin):  # runner/ray is a folder of that name
            raise Refused('--ray needs Ray: pip install ".[ray]" in a checkout.')
        self._address = address or os.environ.get("RAY_ADDRESS") or NEW
        if self._address.startswith("ray://"):
            raise Refused("Ray Data can't run through a ray:// address. Run on a node of the cluster, with --ray auto.")
        self._connection = ExitStack()
        self._machines: list[Machine] = []
        self._checked: Path | None = None

    def choose_profile(self) -> str:
        """`large` only if every machine with a GPU could run it. The head node need have neither GPU nor weights."""
        if self._address == NEW:
            return choose_profile()
        own = [machine for machine in self._survey() if machine.gpus]
        fits = own and all(m.has_large_weights and m.gpu_gigabytes * 1e9 >= MIN_CARD_BYTES for m in own)
        return "large" if fits else "small"

    def regroup(self, plan: Plan, group: list[Step]) -> list[list[Step]]:
        """The steps before the first model, with the one full decode, go to every core and hold no GPU."""
        plain = list(takewhile(lambda step: not local_models(plan, [step]), group))
        if plain and len(plain) < len(group) and any(machine.gpus for machine in self._survey()):
            return [plain, group[len(plain) :]]
        return [group]

    def size_for(self, plan: Plan, group: list[Step]) -> int:
        return self._pool(plan, group)[0]

    def _pool(self, plan: Plan, group: list[Step]) -> tuple[int, int, dict[str, float]]:
        """How many actors there is room for, how many threads each may use, and what each asks of Ray."""
        models, machines = local_models(plan, group), [machine for machine in self._survey() if machine.cores]
        if not machines:
            raise Stopped("The Ray cluster has no node with a CPU to spare. Start its workers first.")
        if models and (own := [machine for machine in machines if machine.gpus]):
            cores = max(1, min(machine.cores // machine.gpus for machine in own))
            sharing = min(cores, workers_per_gpu(models, min(machine.gpu_gigabytes for machine in own)))
            share = (10_000 // sharing) / 10_000  # Ray counts in ten-thousandths
            return sharing * sum(machine.gpus for machine in own), cores // sharing, {"num_gpus": share}
        need = CPU_WORKER_GIGABYTES + sum(model.gigabytes for model in models)
        need = min(need, 0.9 * max(machine.gigabytes for machine in machines))
        size = sum(min(machine.cores, int(machine.gigabytes // need)) for machine in machines)
        threads = max(1, sum(machine.cores for machine in machines) // size)
        return size, threads, {"num_cpus": 1, "memory": int(need * 1e9)}

    def work(self, brief: Brief, group: list[Step], units: list[Unit]) -> Iterator[Done | Glance]:
        size, threads, wants = self._pool(brief.plan, group)
        import ray.data

        self._check_sight(brief.trails)
        context, size = ray.data.DataContext.get_current(), min(size, len(units))
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        rows = [{"unit": pickle.dumps(unit)} for unit in units]
        units.clear()
        # With no least size, the work goes on when a node is lost for good.
        pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=size, max_size=size, max_tasks_in_flight_per_actor=1)
        arguments = pickle.dumps(brief), "num_gpus" in wants, threads
        replies = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
            Actor, compute=pool, fn_constructor_args=arguments, **wants
        )
        del rows
        try:
            for batch in replies.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
                for reply in map(pickle.loads, batch["reply"].to_pylist()):
                    if isinstance(reply, Exception):
                        raise reply
                    yield reply
        except ray.exceptions.RayError as error:
            raise Stopped(f"Ray gave up: {error}") from error

    def rest(self) -> None:
        self._connection.close()
        self._machines = []

    def _survey(self) -> list[Machine]:
        if not self._machines:
            self._connection.enter_context(_connected(self._address))
            for node, (version, gpu_gigabytes, has_weights) in _on_every_node(_look_around):
                if version != __version__:
                    raise Refused(f"{node['NodeName']} has Shotwright {version}, and this machine {__version__}.")
                cores, memory, gpus = (int(node["Resources"].get(name, 0)) for name in ("CPU", "memory", "GPU"))
                self._machines.append(Machine(cores, memory / 1e9, gpus, gpu_gigabytes, has_weights))
        return self._machines

    def _check_sight(self, folder: Path) -> None:
        if folder != self._checked:
            for node, sees in _on_every_node(os.path.isdir, folder):
                if not sees:
                    raise Stopped(f'{node["NodeName"]} can\'t see "{folder.parents[1]}". Use a folder that all share.')
            self._checked = folder


class Actor:
    def __init__(self, brief: bytes, has_gpu: bool, threads: int) -> None:
        import cv2

        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
        if not has_gpu:  # Ray would leave it all of the node's
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        cv2.setNumThreads(threads)
        tune_for_models()
        self._member = Member(pickle.loads(brief), has_gpu)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        return {"reply": pickle.dumps(self._member.do(pickle.loads(row["unit"])))}


def _look_around() -> tuple[str, float, bool]:
    return __version__, find_gpus().gigabytes, has_large_weights()


def _on_every_node(function: Any, *arguments: Any) -> Iterator[tuple[dict[str, Any], Any]]:
    """Of those that can take work. One that dies meanwhile is left out."""
    import ray

    task = ray.remote(lambda: function(*arguments))
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    place = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
    asked = [task.options(num_cpus=0, scheduling_strategy=place(node["NodeID"], soft=False)).remote() for node in nodes]
    for node, answer in zip(nodes, asked, strict=True):
        try:
            yield node, ray.get(answer)
        except ray.exceptions.RayTaskError as error:
            raise Refused(f"{node['NodeName']} can't run Shotwright: {error.cause}") from error
        except ray.exceptions.RayError:
            continue


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """A Ray that the caller has joined is used as it is."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    source = Path(__file__).parents[2]
    variables = {"PYTHONPATH": os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))}
    variables = variables if source.name == "src" else {}  # a checkout need not be installed
    options: dict[str, Any] = {}
    with ExitStack() as stack:
        stack.enter_context(_environment(QUIET))  # Ray Data reads these again for every dataset
        starting = {BACKEND_LOG: os.environ.get(BACKEND_LOG, "fatal")}
        if address == NEW:
            # Without these, Ray asks outside addresses for its own and for the name of its cloud.
            home = Path(stack.enter_context(TemporaryDirectory(prefix="shotwright-ray-")))
            (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
            starting |= {"HOME": str(home), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
            starting["RAY_AUTH_TOKEN"] = os.environ.get("RAY_AUTH_TOKEN") or _own_token()
            variables["HOME"] = str(Path.home())  # where the models are
            options = {"include_dashboard": False, "object_store_memory": OBJECT_STORE_BYTES}
        on_sigterm = signal.getsignal(signal.SIGTERM)
        with _environment(starting):
            import ray

            try:
                ray.init(
                    address, runtime_env={"env_vars": variables}, logging_level="ERROR", log_to_driver=False, **options
                )
            except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
                raise Refused(f'Ray can\'t be reached at "{address}": {error}') from error
        stack.callback(ray.shutdown)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # which Ray took for itself
        yield


@cache
def _own_token() -> str:
    """Keeps the machine's other users out. Ray reads one only once in a process."""
    return secrets.token_hex(32)


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
