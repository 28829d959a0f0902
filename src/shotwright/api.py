"""Running a graph from Python. The command line is a thin layer over this."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shotwright.demo import apply_demo, demo_footage
from shotwright.engine.cluster import Cluster
from shotwright.engine.crew import Crew
from shotwright.engine.executor import TIMEOUT_SECONDS, Staffing
from shotwright.engine.processes import Processes
from shotwright.engine.shares import Shard
from shotwright.errors import Refused, Stopped
from shotwright.export.build import Build, Outcome
from shotwright.export.status import shards_profile
from shotwright.graph.declare import Kind
from shotwright.graph.plan import Plan, Step, find_sinks
from shotwright.graph.reader import open_workflow
from shotwright.graph.settings import Host
from shotwright.graph.workflow import Workflow
from shotwright.guest.checkout import Checkout
from shotwright.guest.rewrite import OWN_NODES, for_runner
from shotwright.models.backends import UNKNOWN_LICENCE, Backend, LazyModel
from shotwright.models.download_limit import check_download_size
from shotwright.models.profiles import PROFILES, ROLE_NAMES, RoleName, choose_profile
from shotwright.team import place_in_team

__all__ = ["Job", "Outcome", "Refused", "Stopped", "model", "models_of", "prepare", "run"]

Inputs = str | Path | Sequence[str | Path]
Assignments = Mapping[str, object] | Sequence[str]  # "Node Title.widget", with its value or with "=value"


@dataclass(frozen=True)
class Job:
    builds: list[Build]  # one for each Export node
    demo_changes: list[str]

    def run(self) -> list[Outcome]:
        return [build.run() for build in self.builds]


def run(graph: str | Path, inputs: Inputs = (), output: str | Path | None = None, **options: Any) -> Outcome:
    """Run a graph that has one Export node. The options are those of `prepare`."""
    job = prepare(graph, inputs=inputs, output=output, **options)
    if len(job.builds) > 1:
        raise Refused("The graph has several Export nodes. Use prepare(...).run(), which gives an outcome for each.")
    return job.builds[0].run()


def prepare(
    graph: str | Path,
    *,
    inputs: Inputs = (),
    output: str | Path | None = None,
    settings: Assignments = (),
    demo: bool = False,
    profile: str | None = None,
    limit: int | None = None,
    cache: str | Path | None = None,
    workers: int | None = 0,
    ray: str | None = None,
    shard: str | None = None,
    comfyui: str | Path | None = None,
    timeout_seconds: float = TIMEOUT_SECONDS,
    keep_going: bool = False,
    prune: bool = False,
    allow_downloads: bool = False,
    log_level: str = "warning",
) -> Job:
    """Check a graph against its inputs and output folder. Raises `Refused`; loads no model and writes nothing.

    workers: 0 does the work in this process. None is the command line's choice: one worker, unless the graph trains.
    ray: A cluster's address, or "" to start one here.
    prune: Let the run take absent sources, and earlier one-off edits, out of a finished build.
    allow_downloads: Let the graph download over 10 GB of models that `profile` and `settings` did not ask for.
    """
    workflow, checkout = _open(graph, comfyui)
    demo_changes = []
    if demo:
        demo_changes = apply_demo(workflow)
        inputs, profile = inputs or demo_footage(), profile or "small"
    user_choices = {("profile", profile or ""), *_assign(workflow, settings)}
    host = Host(
        inputs=tuple(map(str, [inputs] if isinstance(inputs, str | Path) else inputs)),
        output=Path(output).expanduser() if output else None,
        cache=Path(cache).expanduser() if cache else None,
        limit=limit,
        model_folders=checkout.model_folders if checkout else {},
    )
    if ray is not None and (workers or shard):
        raise Refused("--ray shares the work out by itself. Leave out --workers and --shard.")
    if workers is not None and workers < 0:
        raise Refused("--workers can't be negative.")
    if (level := logging.getLevelNamesMapping().get(log_level.upper())) is None:
        raise Refused(f'log_level must be debug, info, warning or error; got "{log_level}".')
    share = Shard.parse(shard) if shard is not None else None
    cluster = None if ray is None else Cluster(ray)
    is_spread = bool(cluster or share or (workers or 0) > 1)

    unrequested: dict[Backend, None] = {}

    def build_for(sink: Step) -> Build:
        def auto() -> str:
            earlier = shards_profile(host.output_folder(sink.values["folder"]))
            return earlier or (cluster.choose_profile() if cluster else choose_profile())

        plan = Plan(sink, profile, host, auto)
        if is_spread:
            _check_spreading(plan)
        crew = cluster or _local_crew(plan, workers)
        build = Build(workflow, plan, host, Staffing(crew, share, timeout_seconds, keep_going, level), prune)
        if not allow_downloads:
            unrequested.update(dict.fromkeys(_find_unrequested_models(plan, user_choices)))
        return build

    builds = list(map(build_for, _sinks(workflow, host, checkout)))
    if len({build.folder.path for build in builds}) < len(builds):
        raise Refused("Two Export nodes would write to one folder. Give each its own, and leave out --output.")
    check_download_size(unrequested)
    return Job(builds, demo_changes)


def _open(graph: str | Path, comfyui: str | Path | None) -> tuple[Workflow, Checkout | None]:
    checkout = Checkout(comfyui) if comfyui else None
    return open_workflow(graph, lambda: checkout.node_types if checkout else {}), checkout


def _assign(workflow: Workflow, settings: Assignments) -> list[tuple[str, str]]:
    """Apply `settings` to `workflow`, and return their widget names and values."""
    if isinstance(settings, Mapping):
        settings = [f"{name}={value}" for name, value in settings.items()]
    return [workflow.set(assignment) for assignment in ([settings] if isinstance(settings, str) else settings)]


def _find_unrequested_models(plan: Plan, user_choices: set[tuple[str, str]]) -> list[Backend]:
    """Return the models that the graph alone chose. `user_choices` are the widgets and values that the user set."""
    user_values = {value for _, value in user_choices}

    def is_requested(backend: Backend) -> bool:
        if ("profile", plan.profile) not in user_choices:
            # `auto` chooses only what the workers already have.
            return plan.asked_profile == "auto" and backend in PROFILES[plan.profile].values()
        if backend in plan.cast.values():
            return replace(backend, pinned=None) in PROFILES[plan.profile].values()
        return plan.profile != "small" and backend.licence != UNKNOWN_LICENCE  # Lucy Edit's or Goku-Edit's own

    return [backend for backend in plan.backends if not (backend.name in user_values or is_requested(backend))]


def _sinks(workflow: Workflow, host: Host, checkout: Checkout | None) -> list[Step]:
    return find_sinks(for_runner(workflow, checkout), host, OWN_NODES)


def _trains(plan: Plan) -> bool:
    return any(step.node.kind is Kind.TEAM for step in plan.steps)


def _local_crew(plan: Plan, workers: int | None) -> Crew | None:
    count = int(not _trains(plan)) if workers is None else workers
    return Processes(count) if count else None


def _check_spreading(plan: Plan) -> None:
    if _trains(plan) and place_in_team()[1] > 1:
        raise Refused("Under accelerate launch the processes share the work. Leave out --workers, --shard and --ray.")
    if any(backend.endpoint and backend.endpoint.token_cap for backend in plan.backends):
        raise Refused("token_cap can't be held over several workers. Set it to 0, and cap the key at its provider.")


def models_of(
    graph: str | Path, *, settings: Assignments = (), profile: str | None = None, comfyui: str | Path | None = None
) -> dict[Backend, list[type]]:
    """Each model that a graph's own nodes would use, with its roles. Raises `Refused`; needs no footage."""
    workflow, checkout = _open(graph, comfyui)
    _assign(workflow, settings)
    models: dict[Backend, list[type]] = {}
    for plan in (
        Plan(sink, profile)
        for sink in _sinks(workflow, Host(model_folders=checkout.model_folders if checkout else {}), checkout)
    ):
        for step in (step for step in plan.steps if step.node.type not in OWN_NODES):
            for name, backend in plan.backends_of(step).items():
                if (role := step.node.roles[name]) not in models.setdefault(backend, []):
                    models[backend].append(role)
    return models


def model(role: RoleName, profile: str = "small") -> Any:
    """For calling a stage or a metric directly. It loads when it is first used. None if the profile has none."""
    backend = PROFILES[profile].get(ROLE_NAMES[role])
    return backend and LazyModel(backend)
