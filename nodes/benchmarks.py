"""A benchmark's cases and its leaderboard."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from shotwright.bench import cases as lists
from shotwright.bench import test_sets
from shotwright.bench.documents import as_csv, as_markdown
from shotwright.bench.rubrics import stills_for_judge
from shotwright.bench.standings import summarise
from shotwright.curate.case_lists import read_ratings, read_real_cuts
from shotwright.engine.run import Run
from shotwright.errors import Refused, first_problem
from shotwright.files import absolute
from shotwright.graph.declare import Kind, Share, node
from shotwright.graph.settings import Host, Pins, Settings
from shotwright.models.roles import Judge
from shotwright.records import Benchmark, Case, Draft, Drop, Edit, Findings, Roster, Source


def _check_editor(widgets: dict[str, Any]) -> str | None:
    return "only goku's cases can be edited" if widgets["editor"].strip() and widgets["benchmark"] != "goku" else None


@node(Kind.LOAD, "benchmarks", id="ShotwrightLoadCases", check=_check_editor)
def load_cases(
    host: Host,
    settings: Settings | None = None,
    path: str = "",
    benchmark: Benchmark = "goku",
    limit: Annotated[int, Field(ge=0)] = 0,
    ratings: str = "",
    real_film: str = "",
    editor: str = "",
) -> list[Case | Drop]:
    """List a benchmark's cases, each with the videos of one method or of many.

    path: A list (.jsonl, .csv, .tsv), or a folder with cases.jsonl, in the input folder.
    benchmark: goku is edits of a source video. muss is videos made from prompts or from a reference.
    limit: Take only the first so many cases, with all their methods. 0 takes all.
    ratings: A list of people's ratings (id, method, rating), to correlate the metrics with.
    real_film: An output folder of build_muss, which Con.Gap holds the videos against.
    editor: A name for the editor in this graph. Each case then also goes to Start Edits, as that method's.
    """
    inputs = host.inputs_or(path)
    rated, film = (host.locate(name) if name.strip() else None for name in (ratings, real_film))
    host.admit(filter(None, (rated, film)))
    entries = lists.list_entries(inputs, benchmark, editor.strip(), host.limit or limit)
    roster = Roster(tuple(entries), read_ratings(rated) if rated else {}, read_real_cuts(film) if film else ())
    host.admit([*(file for entry in entries for file in entry.files.values()), *sum(roster.real_cuts, ())])
    if rated and not {(entry.id, entry.method) for entry in entries} & {key[:2] for key in roster.ratings}:
        raise Refused(f'No id and method in "{rated}" is among the cases.')
    return lists.cases_of(roster, editor.strip())


@node(Kind.LOAD, "benchmarks", id="ShotwrightDrawTestSet")
def draw_test_set(
    host: Host,
    settings: Settings | None = None,
    path: str = "",
    per_task: Annotated[int, Field(ge=1, le=100_000)] = 100,
    max_share: Share = 0.3,
) -> list[Case | Drop]:
    """Draw as many cases of each task or track from a built dataset. Export lists the other sources' rows to train on.

    path: An output folder of build_goku or build_muss, in the input folder.
    per_task: How many cases each task or track should have. If one has fewer, so do all.
    max_share: The most of the dataset's rows that may be held out, as whole sources.
    """
    dataset, *others = host.inputs_or(path)
    if others:
        raise Refused("A test set is drawn from one dataset at a time.")
    items = test_sets.draw_test_set(absolute(dataset), per_task, max_share, (settings or Settings()).seed)
    host.admit([file for item in items if isinstance(item, Case) for file in item.entry.files.values()])
    return items


@node(Kind.ITEM, "benchmarks", id="ShotwrightStartEdits")
def start_edits(case: Case) -> list[Source]:
    """Hand the cases of Load Cases' editor to Split Shots, with their instructions. Other methods' are not its own."""
    entry = case.entry
    if entry.video or not entry.source_video:
        return []
    return [Source(id=case.id, source=case.source, path=entry.source_video, instruction=entry.instruction, case=case)]


@node(Kind.ITEM, "benchmarks", id="ShotwrightCollectEdits", after="Start Edits")
def collect_edits(edit: Edit | Draft) -> Case | Drop:
    """Give each finished edit back to its case. One that was dropped on the way counts as a failed case."""
    if isinstance(edit, Draft):
        return edit.unfinished()
    assert edit.clip and edit.clip.case
    case = edit.clip.case
    return replace(case, entry=replace(case.entry, video=edit.edited_video), made_by=edit.made_by)


@node(Kind.ITEM, "benchmarks", id="ShotwrightOpenCases", inlets=2)
def open_cases(case: Case, run: Run) -> list[Case]:
    """Decode each video once for all metrics, find its shots, and match an edit to its source's size and length."""
    if not case.entry.video:  # the editor's, which comes by way of Collect Edits
        return []
    case = lists.open_case(case, run.once)
    if Judge in run.cast:
        stills_for_judge(case, run)
    return [case]


@node(Kind.SET, "benchmarks", id="ShotwrightLeaderboard", after="Open Cases")
def leaderboard(cases: list[Case], run: Run) -> list[Case]:
    """Rank the methods, overall and by task. Export then writes the tables, and a graph that repeats the run."""
    if not cases:
        return []
    summary = summarise(cases, run.random("bootstrap").getrandbits(32))
    findings = Findings({"leaderboard.csv": as_csv(summary), "leaderboard.md": as_markdown(summary)}, summary)
    return [replace(case, findings=findings) for case in cases]


def _check_pins(widgets: dict[str, Any]) -> str | None:
    try:
        Pins.model_validate_json(widgets["pins"])
    except ValidationError as error:
        return f"pins is not what a benchmark run wrote ({first_problem(error)})"
    return None


@node(Kind.VALUE, "benchmarks", id="ShotwrightPinResults", check=_check_pins)
def pin_results(
    settings: Settings | None = None, profile: Literal["small", "large", "paper"] = "small", pins: str = "{}"
) -> Settings:
    """Hold an earlier run's model revisions, input hashes and scores. A benchmark writes it into benchmark.json.

    profile: The one that the run used.
    pins: As JSON. The models are loaded at these revisions, and all else is compared.
    """
    return replace(settings or Settings(), profile=profile, pins=pins)
