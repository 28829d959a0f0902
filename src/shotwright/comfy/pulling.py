"""The work that Export, Preview and the bridges ask of a lazy dataset."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from comfy_api.latest import io

from shotwright.bench.documents import heading
from shotwright.comfy.host import host, open_store, plan_for, queued_workflow
from shotwright.comfy.live import Live, going_live
from shotwright.comfy.routes import publish
from shotwright.engine.executor import Executor, load
from shotwright.engine.run import Run
from shotwright.errors import Refused
from shotwright.export.build import Build
from shotwright.export.gallery import Gallery
from shotwright.graph.plan import Plan, Step
from shotwright.graph.settings import Settings
from shotwright.terminal import closing_notes, show_outcome


def export(step: Step, hidden: Any) -> Any:
    workflow = queued_workflow(hidden, step.values["folder"])
    with going_live() as live:
        outcome = Build(workflow, plan_for(step, workflow), host()).run(live)
    show_outcome(outcome)
    group = outcome.summary and outcome.summary["leaderboard"][0]
    board = group and group | {"headings": list(map(heading, group["columns"]))}
    where = f"In {Path(host().output_root.name, outcome.folder.relative_to(host().output_root))}."
    return _view(Gallery(outcome.items, live.accounts, outcome.folder), live, [where, *closing_notes(outcome)], board)


def preview(step: Step, count: int, hidden: Any) -> Any:
    items, live = _first(_plan(step, hidden), count)
    return _view(Gallery(items, live.accounts), live, [])


def pull(step: Step, index: int, hidden: Any) -> tuple[Any, Settings]:
    items, live = _first(plan := _plan(step, hidden), index + 1)
    if index < len(items):
        return items[index], plan.settings
    drops = [(account.step, drop) for account in live.accounts for drop in account.drops]
    reasons = "".join(f"\n{at.title} dropped {drop.item.id}: {drop.reason}" for at, drop in drops[-5:])
    raise Refused(f'There is no item {index}: "{step.title}" gives {len(items)}, counted from 0.{reasons}')


def stored(work: Callable[[Run], Any]) -> Any:
    """A bridge's own work, which is kept and can be cancelled like a node's."""
    with going_live(), open_store() as store:
        return work(Run(store))


def _plan(step: Step, hidden: Any) -> Plan:
    return plan_for(step, queued_workflow(hidden, "preview"))


def _first(plan: Plan, count: int) -> tuple[list[Any], Live]:
    """Work stops as soon as there are so many."""
    loaded = load(plan, host())
    with going_live() as live, open_store() as store:
        return Executor(plan, store, live).run(loaded, wanted=count)[:count], live


def _view(gallery: Gallery, live: Live, notes: list[str], leaderboard: Any = None) -> Any:
    view = {"token": publish(gallery), "nodes": live.as_rows(), "notes": notes, "leaderboard": leaderboard}
    return io.NodeOutput(ui={"shotwright": [view]})
