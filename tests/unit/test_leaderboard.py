"""Ranks, intervals, correlations and test sets, from scores that are given."""

import csv
import io
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotwright.bench.documents import as_csv, as_markdown
from shotwright.bench.standings import summarise
from shotwright.bench.test_sets import split_rows
from shotwright.records import Case, Entry, Roster, Score

ASKED = {"task": "remove", "instruction": "Remove it.", "source_video": "source", "reference_image": "picture"}


def summary_of(scores, ratings=None, entries=None):
    """`scores` has, for each method, each case's results; None is a failed case."""
    listed = {
        (m, n): Entry(id=f"{n:03}", method=m, **ASKED | (entries or {}).get(n, {}))
        for m, cases in scores.items()
        for n in range(len(cases))
    }
    roster = Roster(tuple(listed.values()), ratings or {})
    cases = [
        Case(id=f"{m}{n}", source=entry.id, entry=entry, roster=roster, results=results)
        for (m, n), entry in listed.items()
        if (results := scores[m][n]) is not None
    ]
    return summarise(cases, seed=0)


def of(key, *values, by="a way"):
    return [None if value is None else {key: Score(value, by)} for value in values]


def overall(summary):
    return summary["leaderboard"][0]


def test_intervals_are_the_bootstraps_and_a_difference_is_paired():
    values = np.random.default_rng(1).normal(0.5, 0.1, 100)
    (column,) = overall(summary_of({"a": of("IF", *values + 0.01), "b": of("IF", *values)}))["columns"]
    a, b = column["methods"].values()
    assert (a["rank"], b["rank"], b["score"]) == (1, 2, pytest.approx(values.mean(), abs=1e-4))
    assert b["high"] - b["low"] == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)
    assert column["differences"] == [{"method": "a", "minus": "b", "score": 0.01, "low": 0.01, "high": 0.01}]


VALUE = st.sampled_from([0.0, 0.3, 0.9, 1.0])
RESULTS = st.fixed_dictionaries({key: VALUE.map(lambda value: Score(value, "a way")) for key in ("IF", "CP-Rate")})


@given(
    st.lists(st.lists(RESULTS | st.none(), min_size=3, max_size=3), min_size=1, max_size=3),
    st.lists(RESULTS, min_size=3, max_size=3),
    st.integers(0, 2),
    st.booleans(),
)
def test_failing_a_case_never_improves_a_score_or_a_rank(others, own, lost, is_unmeasurable):
    rivals = {f"rival {number}": cases for number, cases in enumerate(others)}
    failing = [*own]
    failing[lost] = {key: Score(None, "a way", "it lacks it") for key in own[lost]} if is_unmeasurable else None
    before, after = (overall(summary_of(rivals | {"own": cases})) for cases in (own, failing))
    old, new = (next(row for row in group["methods"] if row["method"] == "own") for group in (before, after))
    assert new["rank"] >= old["rank"] and new["failed"] == (not is_unmeasurable)
    for first, second in zip(before["columns"], after["columns"], strict=True):
        old, new = first["methods"]["own"], second["methods"]["own"]
        assert new["rank"] >= old["rank"] and new["missing"] == 1
        assert (old["score"] - new["score"]) * (-1 if first["lower_is_better"] else 1) >= 0


def test_a_set_metric_ranks_a_method_with_a_failed_case_last():
    def features(*shifts):
        return [
            (s is not None and {"FVD": Score(None, "a way", "", (np.full((1, 2), n + s), np.full((1, 2), n)))}) or None
            for n, s in enumerate(shifts)
        ]

    (column,) = overall(summary_of({"far": features(1, 1, 1), "near": features(0, 0, None)}))["columns"]
    assert [(cell["score"], cell["rank"]) for cell in column["methods"].values()] == [(2, 1), (0, 2)]


def test_two_ways_of_scoring_never_share_a_column_and_what_does_not_apply_is_left_out():
    cases = [*of("IF", 1, by="judged"), *of("IF", 0.2, 0.4, by="measured"), {"IF": Score(None, None, "no")}]
    columns = overall(summary_of({"a": cases}))["columns"]
    assert [(c["scored_by"], c["cases"], c["methods"]["a"]["score"]) for c in columns] == [
        ("judged", 1, 1),
        ("measured", 2, 0.3),
    ]


def test_doing_nothing_does_not_win_on_consistency():
    def results(edited, steady):
        return [{"IF": Score(edited, "a way")} | dict.fromkeys(("SC", "BC", "TC"), Score(steady, "a way"))]

    assert overall(summary_of({"idle": results(0, 1), "keen": results(0.9, 0.9)}))["methods"][0]["method"] == "keen"


def test_cases_are_also_ranked_by_task_and_by_whether_they_have_a_reference():
    summary = summary_of({"a": of("IF", 1, 0, 0.5)}, entries={0: {"task": "add", "reference_image": None}})
    assert [(g["group"], g["columns"][0]["methods"]["a"]["score"]) for g in summary["leaderboard"]] == [
        ("all", 0.5),
        ("with a reference", 0.25),
        ("without a reference", 1),
        ("add", 1),
        ("remove", 0.25),
    ]


def test_spearman_goes_by_rank_and_prefers_a_rating_of_that_metric():
    scores = {"a": [{"IF": Score(v, "a way"), "SR": Score(v, "a way")} for v in (0.1, 0.2, 0.3, 0.9, 1)]}
    ratings = {(f"{n:03}", "a", ""): rating for n, rating in enumerate([1, 3, 2, 4])}
    ratings |= {(f"{n:03}", "a", "SR"): -n for n in range(5)}
    found = [(row["metric"], row["spearman"], row["videos"]) for row in summary_of(scores, ratings)["correlations"]]
    assert found == [("IF", 0.8, 4), ("SR", -1, 5)]


def test_a_methods_name_stays_text_in_the_tables():
    name = '=HYPERLINK("x") | <b>*é*</b>\nnext'
    summary = summary_of({name: of("IF", 1, 0), "b": of("IF", 0, 0)})
    first, _ = csv.DictReader(io.StringIO(as_csv(summary).removeprefix("\ufeff")))
    assert (first["method"], first["score"], first["rank"]) == (f"'{name}", "0.5", "1")
    assert r'=HYPERLINK("x") \| \<b\>\*é\*\</b\> next' in as_markdown(summary)


@given(
    st.lists(st.tuples(st.integers(0, 12), st.sampled_from(["add", "remove", "style"])), max_size=60),
    st.integers(1, 6),
    st.integers(0, 3),
)
def test_a_test_set_is_balanced_and_shares_no_source_with_the_rest(drawn, per_task, seed):
    rows = [{"id": str(number), "source": f"film {film}", "task": task} for number, (film, task) in enumerate(drawn)]
    chosen, held = split_rows(rows, per_task, 0.5, seed)
    counts = set(Counter(row["task"] for row in chosen).values())
    assert len(counts) <= 1 and all(count <= per_task for count in counts)
    assert {row["source"] for row in chosen} <= held and len({row["id"] for row in chosen}) == len(chosen)
    assert sum(row["source"] in held for row in rows) <= len(rows) / 2
    assert split_rows(rows[::-1], per_task, 0.5, seed) == (chosen, held)
