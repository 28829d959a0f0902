"""From a trial on a few sources to the time, yield and disk of them all."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from math import sqrt
from pathlib import Path
from statistics import stdev
from tempfile import TemporaryDirectory

from shotwright.engine.ledger import Progress
from shotwright.errors import Refused
from shotwright.export.build import Build
from shotwright.export.space import size_of
from shotwright.graph.declare import Kind


@dataclass(frozen=True)
class Estimate:
    sources: int
    sampled: int
    seconds: float  # for one worker like the trial's, without loading models
    slowest: list[tuple[str, float]]  # nodes, with their share of the time
    kept: float
    kept_margin: float | None  # two standard errors
    failed: float
    output_bytes: float
    store_bytes: float


def estimate(build: Build, count: int, progress: Progress = lambda account: None) -> Estimate:
    """The trial has a store of its own, so that earlier work does not flatter it, and leaves nothing behind."""
    if any(step.node.kind is Kind.TEAM for step in build.plan.steps):
        raise Refused("Training takes its steps, however many the pairs. Run a few steps to time it.")
    sizes: Counter[str] = Counter()
    for item in build.sources:
        sizes[item.source] += 0
        with suppress(OSError, AttributeError):
            sizes[item.source] += item.path.stat().st_size
    # Evenly through the order of size, which goes with length more than anything else that costs no decoding.
    ranked, count = sorted(sizes, key=lambda source: (sizes[source], source)), min(count, len(sizes))
    sample = [ranked[len(ranked) * (2 * number + 1) // (2 * count)] for number in range(count)]
    with TemporaryDirectory(prefix="shotwright-trial-") as scratch:
        trial = build.narrowed(set(sample), Path(scratch))
        outcome = trial.run(progress)
        stored = size_of(trial.folder.store_root)
        exported = sum(map(size_of, _growing(Path(scratch))))

    scale, nodes = len(ranked) / count, outcome.run["nodes"]
    seconds = {node["title"]: node["seconds"] - node["load_seconds"] for node in nodes}
    total = sum(node["seconds"] - node["load_seconds"] for node in nodes)
    kept = Counter(row.get("source") for row in outcome.manifest)
    spread = stdev(kept[source] for source in sample) if count > 1 and set(kept) <= set(sample) else None
    return Estimate(
        sources=len(ranked),
        sampled=count,
        seconds=total * scale,
        slowest=[(title, seconds[title] / (total or 1)) for title in sorted(seconds, key=lambda t: -seconds[t])[:5]],
        kept=len(outcome.manifest) * scale,
        kept_margin=spread and 2 * spread * len(ranked) * sqrt((1 - 1 / scale) / count),
        failed=len(outcome.failed) * scale,
        output_bytes=exported * scale,
        store_bytes=stored * scale,
    )


def _growing(folder: Path) -> list[Path]:
    """What grows with the input, as the report does not."""
    return [path for path in folder.iterdir() if path.suffix == ".jsonl" or (path.is_dir() and path.name[0] != ".")]
