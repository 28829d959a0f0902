"""What the command line shows of a build's status, a store's space and an estimate."""

import time
from collections import Counter

from rich.filesize import decimal

from shotwright.export.estimate import Estimate
from shotwright.export.space import Space
from shotwright.export.status import BuildStatus, RunStatus
from shotwright.terminal import console, make_table

LISTED_RUNS = 20
NEXT = {
    "wait": "It is running.",
    "shards": "Next, run the array of shards again.",
    "merge": "Next, run the command without --shard.",
    "run": "Run the command again to go on. Finished work is kept.",
    "nothing": "It is finished.",
}
PARTS = {
    "values": "measurements, captions and indexes",
    "in use": "videos, masks and pictures that a build rests on",
    "unused": "those of earlier settings, of previews and of killed work",
    "retired": "files that left an output folder, perhaps with your own changes",
}


def duration(seconds: float) -> str:
    unit, length = next(
        each for each in (("days", 86400), ("h", 3600), ("min", 60), ("s", 0)) if seconds >= 2 * each[1]
    )
    return f"{seconds / (length or 1):,.1f} {unit}"


def show_status(status: BuildStatus) -> None:
    runs = status.runs
    for run in sorted(runs, key=lambda run: run.state in ("finished", "running"))[:LISTED_RUNS]:
        console.print(_run_line(run), style="red" if run.state in ("stopped", "died") else None)
    if runs and (shard := runs[0].shard):
        states = Counter[str](run.state for run in runs) + Counter({"not started": shard.count - len(runs)})
        console.print(f"Of {shard.count} shards: {', '.join(f'{count} {state}' for state, count in states.items())}.")
        # Those of the latest phase, which differ in their share of it only.
        runs = [run for run in runs if (run.phase, run.key) == (max(run.phase for run in runs), runs[0].key)]
    table = make_table(["Node"], ["In", "Done", "Out", "Dropped", "Seconds"])
    for nodes in zip(*(run.nodes for run in runs), strict=True):
        counts = [sum(getattr(node, name) for node in nodes) for name in ("received", "finished", "out", "dropped")]
        if counts[0]:
            table.add_row(nodes[0].title, *(f"{n:,}" for n in counts), f"{sum(node.seconds for node in nodes):,.1f}")
    console.print(table)
    console.print(f"{sum(run.failed for run in runs):,} failed. {NEXT[status.next]}")


def _run_line(run: RunStatus) -> str:
    phase = f", phase {run.phase} of {run.phases}" if run.shard else ""
    times = f"after {duration(run.updated - run.started)}, {duration(max(0, time.time() - run.updated))} ago"
    return f"{run.name} on {run.machine}{phase}: {run.state} {times}. {run.reason}".strip()


def show_space(space: Space) -> None:
    console.print(f"{space.store}, used by: {', '.join(map(str, space.builds)) or 'no known build'}")
    table = make_table(["Part", "Holds"], ["Size"])
    for name, size in space.sizes().items():
        table.add_row(name, PARTS[name], decimal(size))
    console.print(table)


def show_estimate(found: Estimate) -> None:
    margin = f", give or take {found.kept_margin:,.0f}" if found.kept_margin else ""
    console.print(f"From {found.sampled:,} of {found.sources:,} sources:")
    console.print(f"  Time: {duration(found.seconds)} for one worker on this machine, without loading models")
    console.print(f"  Most of it: {', '.join(f'{title} {share:.0%}' for title, share in found.slowest)}")
    console.print(f"  Kept: {found.kept:,.0f}{margin}; failed: {found.failed:,.0f}")
    console.print(
        f"  Disk: {decimal(round(found.output_bytes))} of output, {decimal(round(found.store_bytes))} of store"
    )
    if found.sampled < found.sources:
        console.print("A sample holds few of the duplicates, so the whole may keep less and cost less.")
