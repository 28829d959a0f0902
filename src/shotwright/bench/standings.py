"""The leaderboard: scores by method and group of cases, with intervals, differences and ranks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from shotwright.bench.catalogue import METRICS
from shotwright.metrics.sets import consistency_gap, frechet_distance
from shotwright.records import Case, Entry, Roster, Score
from shotwright.records.cases import rosters_of

RESAMPLES = 2000
DIGITS = 4

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Every method's results. A method that has none for a case has failed it."""

    entries: dict[str, Entry]  # one for each case
    methods: list[str]
    results: dict[tuple[str, str], dict[str, Score]]

    @classmethod
    def of(cls, cases: list[Case]) -> Table:
        listed = [entry for roster in rosters_of(cases) for entry in roster.entries]
        results = {(case.entry.id, case.entry.method): case.results for case in cases}
        return cls(dict(sorted({e.id: e for e in listed[::-1]}.items())), sorted({e.method for e in listed}), results)

    def score(self, case: str, method: str, key: str) -> Score | None:
        return self.results.get((case, method), {}).get(key)

    def groups(self) -> dict[str, list[str]]:
        """All cases; those with a reference and those without, which the paper ranks apart; and each task's."""
        by_reference, by_task = defaultdict(list), defaultdict(list)
        for case, entry in self.entries.items():
            by_reference["with a reference" if entry.reference_image else "without a reference"].append(case)
            by_task[entry.task or ""].append(case)
        parts = [dict(sorted(part.items())) for part in (by_reference, by_task) if len(part) > 1]
        return {"all": list(self.entries)} | {name: cases for part in parts for name, cases in part.items()}

    def columns(self, cases: list[str]) -> Iterator[tuple[str, str, list[str]]]:
        """Each metric and way of measuring it, with the cases that every method is held to there."""
        for key, metric in METRICS.items():
            ways = {
                case: {score.by for method in self.methods if (score := self.score(case, method, key))}
                for case in cases
                if not metric.why_not(self.entries[case])
            }
            for by in sorted(filter(None, set().union(*ways.values()))):
                # A case that all methods failed has no way of its own, and counts in each.
                yield key, by, [case for case, own in ways.items() if by in own or not own]


def summarise(cases: list[Case], seed: int) -> Row:
    table, groups = Table.of(cases), []
    for name, ids in table.groups().items():
        columns = [_column(table, key, by, own, seed) for key, by, own in table.columns(ids)]
        ranked = [column for column in columns if METRICS[column["metric"]].is_ranked] or columns
        rows: list[Row] = [
            {
                "method": method,
                "failed": sum((case, method) not in table.results for case in ids),
                "mean_rank": _rounded(np.mean([column["methods"][method]["rank"] for column in ranked] or [1])),
            }
            for method in table.methods
        ]
        ranks = _ranks([(row["mean_rank"], row["failed"]) for row in rows])
        rows = sorted(({"rank": rank} | row for rank, row in zip(ranks, rows, strict=True)), key=lambda r: r["rank"])
        groups.append({"group": name, "cases": len(ids), "methods": rows, "columns": columns})
    return {"leaderboard": groups, "correlations": list(_correlations(table, cases[0].roster))}


def _column(table: Table, key: str, by: str, cases: list[str], seed: int) -> Row:
    metric = METRICS[key]
    scores = {method: [table.score(case, method, key) for case in cases] for method in table.methods}
    column = {"metric": key, "scored_by": by, "lower_is_better": metric.lower_is_better, "cases": len(cases)}
    if metric.is_of_set:
        return column | {"methods": _of_set(key, by, scores), "differences": []}
    known = {m: [s.value if s and s.by == by else None for s in own] for m, own in scores.items()}
    values = {m: np.array([metric.worst if value is None else value for value in own]) for m, own in known.items()}
    # The same draws for all methods, which is what makes a difference paired.
    draws = np.random.default_rng(seed).multinomial(len(cases), np.full(len(cases), 1 / len(cases)), RESAMPLES)
    cells = {m: _estimate(values[m], draws) | {"missing": known[m].count(None)} for m in table.methods}
    sign = 1 if metric.lower_is_better else -1
    ranks = _ranks([(sign * cell["score"],) for cell in cells.values()])
    return column | {
        "methods": {m: cell | {"rank": rank} for (m, cell), rank in zip(cells.items(), ranks, strict=True)},
        "differences": [
            {"method": a, "minus": b} | _estimate(values[a] - values[b], draws) for a, b in combinations(cells, 2)
        ],
    }


def _estimate(values: np.ndarray, draws: np.ndarray) -> Row:
    """The mean, and its 95% interval. One case gives none."""
    low, high = np.percentile(draws @ values / len(values), [2.5, 97.5]) if len(values) > 1 else (None, None)
    return {"score": _rounded(values.mean()), "low": _rounded(low), "high": _rounded(high)}


def _of_set(key: str, by: str, scores: dict[str, list[Score | None]]) -> dict[str, Row]:
    """No value can stand in for a missing video, so a method that lacks some ranks after all that lack fewer."""
    cells = {}
    for method, own in scores.items():
        samples = [score.sample for score in own if score and score.by == by and score.sample]
        distance = None
        if key == "FVD" and len(samples) > 1:
            distance = frechet_distance(*(np.concatenate(side) for side in zip(*samples, strict=True)))
        elif key == "Con.Gap" and samples:
            distance = consistency_gap([cosines for cosines, _ in samples], samples[0][1])
        cells[method] = {"score": _rounded(distance), "low": None, "high": None, "missing": len(own) - len(samples)}
    ranks = _ranks([(cell["missing"], cell["score"] or 0) for cell in cells.values()])
    return {method: cell | {"rank": rank} for (method, cell), rank in zip(cells.items(), ranks, strict=True)}


def _ranks(keys: list[tuple[Any, ...]]) -> list[int]:
    """Equals share the worse of their places, so that falling to a tie with others gains on nobody."""
    return [sum(other <= key for other in keys) for key in keys]


def _correlations(table: Table, roster: Roster) -> Iterator[Row]:
    """Spearman's, over all videos that have both a score and a rating: for that metric, or else in general."""
    if not (ratings := roster.ratings):
        return
    from scipy.stats import spearmanr

    for key, by, cases in table.columns(list(table.entries)):
        pairs = [
            (score.value, rating)
            for case in cases
            for method in table.methods
            if (score := table.score(case, method, key)) and score.by == by and score.value is not None
            if (rating := ratings.get((case, method, key), ratings.get((case, method, "")))) is not None
        ]
        varies = len(pairs) > 2 and all(len(set(side)) > 1 for side in zip(*pairs, strict=True))
        if pairs:
            spearman = _rounded(spearmanr(pairs).statistic) if varies else None
            yield {"metric": key, "scored_by": by, "spearman": spearman, "videos": len(pairs)}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), DIGITS) + 0.0
