"""What the command line shows: the plan, progress bars and the closing table."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn
from rich.progress import Progress as Bars
from rich.table import Table

from shotwright.bench.documents import heading
from shotwright.engine.ledger import Account, Progress
from shotwright.export.build import Build, Outcome
from shotwright.export.folder import DROPPED_FILE, REPORT_FILE, RUN_FILE
from shotwright.graph.plan import Plan
from shotwright.logs import LOG_FILE
from shotwright.models.backends import UNKNOWN_LICENCE, Backend
from shotwright.models.profiles import ROLE_NAMES
from shotwright.models.trials import Trial
from shotwright.records.review import REVIEW_FILE

LISTED_FAILURES = 20
LISTED_REASONS = 5
LOG_EVERY_SECONDS = 10

# Markup and emoji are off so that file names and titles are shown as they are.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def make_table(words: list[str], numbers: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for title in [*words, *numbers]:
        table.add_column(title, justify="right" if title in numbers else "left", overflow="fold")
    return table


def show_start(build: Build) -> None:
    chosen = " (chosen by auto)" if build.plan.asked_profile == "auto" else ""
    console.print(f"{len(build.sources)} sources, profile {build.plan.profile}{chosen}, into {build.folder.path}")


def show_plan(plan: Plan) -> None:
    stages = make_table(["Stage", "Kind", "Models"], [])
    for step in plan.steps:
        stages.add_row(step.title, step.node.kind, "\n".join(b.name for b in plan.backends_of(step).values()))
    console.print(stages)
    show_models(plan.backends)


def show_models(backends: list[Backend]) -> None:
    if backends:
        models = make_table(["Model", "Licence"], ["Download"])
        known = [backend for backend in backends if backend.licence != UNKNOWN_LICENCE and not backend.path]
        for backend in backends:
            named = "none" if backend.path else "not known"
            models.add_row(backend.name, backend.licence, f"{backend.gigabytes:.2f} GB" if backend in known else named)
        models.add_row("In all", "", f"{sum(backend.gigabytes for backend in known):.2f} GB")
        console.print(models)


def show_trial(trial: Trial) -> None:
    role = next((name for name, role in ROLE_NAMES.items() if role is trial.role), "named on its node")
    memory = f", {trial.gpu_gigabytes:.1f} GB of GPU memory" if trial.gpu_gigabytes else ""
    result = f"failed: {trial.problem}" if trial.problem else f"works ({trial.seconds:.1f} s{memory})"
    console.print(f"{role}, {trial.backend.name}: {result}", style="red" if trial.problem else None)


@contextmanager
def progress_bars(plan: Plan) -> Iterator[Progress]:
    """A bar for each node. A log file gets a line now and then in their place."""
    title, counts = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[counts]}"))
    columns = title, BarColumn(), MofNCompleteColumn(), counts
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks = {step: bars.add_task(step.title, total=None, counts="") for step in plan.steps}
        logged_at = bars.get_time()

        def update(account: Account) -> None:
            nonlocal logged_at
            step, counts = account.step, f"{account.out} out, {account.dropped} dropped"
            if (headway := account.headway) and headway.total > 1:
                counts += f"; step {headway.done} of {headway.total} {headway.note}".rstrip()
            bars.update(tasks[step], completed=account.finished, total=account.received, counts=counts)
            if not console.is_terminal and bars.get_time() - logged_at > LOG_EVERY_SECONDS:
                logged_at = bars.get_time()
                console.print(f"{step.title}: {account.finished}/{account.received}, {counts}")

        yield update


def why_empty(outcome: Outcome) -> list[str]:
    """For a run that kept nothing, what stopped the items that came furthest."""
    titles = [node["title"] for node in outcome.run["nodes"]]
    dropped = [] if outcome.manifest else [row for row in outcome.dropped if row["status"] != "failed"]
    furthest = sorted(dropped, key=lambda row: -titles.index(row["node"]))[:LISTED_REASONS]
    return [f"Not kept: {row['source']} at {row['node']}: {row['reason']}" for row in furthest]


def show_outcome(outcome: Outcome) -> None:
    table = make_table(["Node"], ["In", "Out", "Dropped", "Cached", "Seconds"])
    for node in (node for node in outcome.run["nodes"] if node["out"] or node["dropped"] or not outcome.shard):
        counts = (str(node[name]) for name in ("in", "out", "dropped", "cached"))
        table.add_row(node["title"], *counts, f"{node['seconds']:.1f}")
    console.print(table)
    failed = outcome.failed
    for row in failed[:LISTED_FAILURES]:
        console.print(f"Failed: {row['source']} at {row['node']}: {row['reason']}", style="red")
    if len(failed) > LISTED_FAILURES:
        console.print(f"{len(failed) - LISTED_FAILURES} more failures go in {DROPPED_FILE}.", style="red")
    if failed:
        console.print(f"Tracebacks: {outcome.folder / LOG_FILE}")
    if status := outcome.shard:
        again = "the same array again" if status.phase < status.phases else "the command without --shard"
        console.print(f"This share of phase {status.phase} of {status.phases} is done. When all are, run {again}.")
        return
    if len(outcome.manifest) <= LISTED_REASONS:
        for row in (row for row in outcome.manifest if row.keys() >= {"edited_video", "faults"}):
            console.print(f"Edited: {outcome.folder / row['edited_video']}")
            for fault in row["faults"]:
                console.print(f"  Look closely: {fault}", style="yellow")
    for row in (row for row in outcome.manifest if row.keys() >= {"checkpoint", "losses"}):
        console.print(f"Checkpoint: {outcome.folder / row['checkpoint']}")
    if outcome.summary:
        _show_standings(outcome.summary)
    for line in closing_notes(outcome):
        console.print(line, style="yellow")
    console.print(f"{len(outcome.manifest)} kept, {len(outcome.dropped) - len(failed)} dropped, {len(failed)} failed.")
    console.print(f"Report: {outcome.folder / REPORT_FILE}")


def closing_notes(outcome: Outcome) -> list[str]:
    unmatched = outcome.run.get("unmatched_decisions")
    lapsed = f"Decisions in {REVIEW_FILE} that match no item, which has gone or was made anew: {unmatched}."
    notes = [*why_empty(outcome), *([lapsed] if unmatched else [])]
    if earlier_count := outcome.run.get("earlier_edits"):
        notes.append(f"Edits of earlier runs that stay in the output directory: {earlier_count}.")
    if names := outcome.run.get("retired"):
        others = f" and {len(names) - LISTED_REASONS:,} more (see {RUN_FILE})" if names[LISTED_REASONS:] else ""
        notes.append(f"Retired to {outcome.retired_directory}: {', '.join(names[:LISTED_REASONS])}{others}.")
    return notes


def _show_standings(summary: dict[str, Any]) -> None:
    group = summary["leaderboard"][0]
    methods = [row["method"] for row in group["methods"]]
    table = make_table([f"{group['cases']} cases"], methods)
    for name in ("rank", "failed"):
        table.add_row(name, *(str(row[name]) for row in group["methods"]))
    for column in group["columns"]:
        scores = (column["methods"][method]["score"] for method in methods)
        table.add_row(heading(column), *("none" if score is None else f"{score:.3f}" for score in scores))
    console.print(table)
    for column in group["columns"]:
        console.print(f"{column['metric']} is by {column['scored_by']}.", style="dim")
    if again := summary["reproduction"]:
        verdict = (
            "The scores are those of the pinned run." if again["same"] else "This run differs from the pinned one:"
        )
        console.print("\n  ".join([verdict, *again["differences"]]), style=None if again["same"] else "yellow")
