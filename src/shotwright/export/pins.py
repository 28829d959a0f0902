"""A benchmark's graph with all that its scores rest on, and what differs when that graph is run again."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import fields
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from shotwright.bench.catalogue import METRICS
from shotwright.cache.digests import compute_sampled_digest, get_content_digest
from shotwright.files import absolute
from shotwright.graph.plan import Plan
from shotwright.graph.settings import Host, Pins
from shotwright.graph.workflow import SavedNode, Workflow
from shotwright.local_paths import extract_widget_paths
from shotwright.records import Case, Entry
from shotwright.records.cases import rosters_of

GRAPH_FILE, SUMMARY_FILE = "benchmark.json", "summary.json"
PIN_NODE, LOADER = "ShotwrightPinResults", "ShotwrightLoadCases"
TOLERANCE = 1e-3
LISTED = 50


def pins_of(cases: list[Case], summary: dict[str, Any], details: dict[str, Any]) -> Pins:
    rosters = rosters_of(cases)
    inputs = {f"{_name(e)}, {part}": digest for r in rosters for e in r.entries for part, digest in _digests(e).items()}
    if stills := [still for roster in rosters for cut in roster.real_cuts for still in cut]:
        inputs["the real film"] = _digest_of(list(map(_sha256, stills)))
    scores = {f"{_name(c.entry)}, {key}": score.value for c in cases for key, score in c.results.items() if score.by}
    ways: dict[str, list[str]] = {}
    for column in summary["leaderboard"][0]["columns"]:
        ways.setdefault(column["metric"], []).append(column["scored_by"])
        if METRICS[column["metric"]].is_of_set:
            scores |= {f"{method}, {column['metric']}": cell["score"] for method, cell in column["methods"].items()}
    return Pins(
        models={model["name"]: model["revision"] for model in details["models"]},
        scored_by={key: "; ".join(own) for key, own in ways.items()},
        inputs=inputs,
        scores={name: value and round(value, 5) for name, value in scores.items()},
        versions=details["versions"],
    )


def _name(entry: Entry) -> str:
    return f"{entry.id} by {entry.method}"


def _digests(entry: Entry) -> dict[str, str]:
    files = entry.files
    words = {
        f.name: value for f in fields(entry) if f.name not in (*files, "other") and (value := getattr(entry, f.name))
    }
    return {"words": _digest_of(words)} | {name: _sha256(path) for name, path in files.items()}


def _digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _sha256(path: Path) -> str:
    try:
        return _whole_digest(path, get_content_digest(path))
    except OSError:
        return "missing"


@lru_cache(maxsize=64)
def _whole_digest(path: Path, _content: str) -> str:
    """All methods of a case share its source."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compare(pinned: Pins, now: Pins) -> dict[str, Any]:
    """Causes first. Other library versions are named only if something else differs, since they seldom matter."""
    differences = [
        *_changes("input", pinned.inputs, now.inputs),
        *_changes("model", pinned.models, now.models),
        *_changes("scoring of", pinned.scored_by, now.scored_by),
        *_changes("score of", pinned.scores, now.scores),
    ]
    if differences:
        differences[LISTED:] = [f"and {len(differences) - LISTED} more"] * (len(differences) > LISTED)
        differences += _changes("version of", pinned.versions, now.versions)
    return {"same": not differences, "differences": differences}


def _changes(kind: str, before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    for name in before | after:
        old, new = before.get(name, "absent"), after.get(name, "absent")
        if abs(old - new) > TOLERANCE if isinstance(old, float) and isinstance(new, float) else old != new:
            old, new = (value[:12] if kind in ("input", "model") and value else value for value in (old, new))
            yield f"{kind} {name}: was {old}, is {new}"


def pinned_graph(workflow: Workflow, plan: Plan, host: Host, pins: Pins, directory: Path) -> str:
    """The graph as it was run, with the profile that `auto` chose, and Pin Results before its loaders."""
    graph = workflow.as_prompt()
    own = {step.id for step in plan.steps}
    for step_id in [id for id, node in graph.items() if node["class_type"] == "ShotwrightExport" and id not in own]:
        del graph[step_id]
    numbers = (str(number) for number in count(1) if str(number) not in graph)
    for step in (step for step in plan.steps if step.node.type == LOADER):
        inputs = graph[step.id]["inputs"]
        if len(host.inputs) == 1:
            inputs["path"] = str(absolute(Path(host.inputs[0]).expanduser()))
        inputs["limit"] = host.limit or step.values["limit"]
        link = inputs.get("settings")
        if not (link and graph[link[0]]["class_type"] == PIN_NODE):
            earlier, link = link, [next(numbers), 0]
            inputs["settings"] = link
            graph[link[0]] = SavedNode(
                link[0], PIN_NODE, "Pin Results", {"settings": earlier} if earlier else {}
            ).as_prompt()
        graph[link[0]]["inputs"] |= {"profile": plan.profile, "pins": pins.model_dump_json()}
    graph[plan.last.id]["inputs"]["folder"] = f"{plan.last.values['folder'].removesuffix('_again')}_again"
    return json.dumps(extract_widget_paths(graph, directory / GRAPH_FILE), indent=1, ensure_ascii=False) + "\n"


def benchmark_documents(
    cases: list[Case], summary: dict[str, Any], details: dict[str, Any], workflow: Workflow, plan: Plan, host: Host
) -> tuple[dict[str, Any], dict[str, str]]:
    """The summary, with how the run compares to the one that its graph pins; and the files that hold both."""
    pins, directory = pins_of(cases, summary, details), host.output_folder(plan.last.values["folder"])
    summary = summary | {"reproduction": compare(_read_pins(plan, pins), pins) if plan.settings.pins else None}
    text = json.dumps(summary, indent=1, ensure_ascii=False) + "\n"
    return summary, {SUMMARY_FILE: text, GRAPH_FILE: pinned_graph(workflow, plan, host, pins, directory)}


def _read_pins(plan: Plan, current: Pins) -> Pins:
    """Return the pins in the graph. Those of 0.4.0 identify the user's own weights by a sampled digest."""
    pinned = Pins.model_validate_json(plan.settings.pins)
    for backend in (backend for backend in plan.backends if backend.path and backend.name in current.models):
        if pinned.models.get(backend.name) == backend.hash_local_weights(compute_sampled_digest):
            pinned.models[backend.name] = current.models[backend.name]
    return pinned
