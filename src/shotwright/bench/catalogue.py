"""Every metric: its range, and the cases that it applies to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate

from shotwright.edits.verify.claims import orders_in
from shotwright.metrics.cuts import MAX_DEVIATION
from shotwright.metrics.pairs import Unmeasurable
from shotwright.records import Case, Entry, Score, Task

Lack = Callable[[Entry], str | None]  # why a metric does not apply

# Raise one when a formula or a rubric changes what it gives, so that old and new scores never share a column.
MEASURE_VERSION, RUBRIC_VERSION = 1, 1


@dataclass(frozen=True)
class Metric:
    lacks: tuple[Lack, ...] = ()
    worst: float = 0.0  # what a failed case counts as
    is_of_set: bool = False
    is_ranked: bool = True  # whether it counts towards the overall rank. Not if an editor can win it by doing nothing.

    @property
    def lower_is_better(self) -> bool:
        return self.worst > 0

    def why_not(self, entry: Entry) -> str | None:
        return next(filter(None, (lack(entry) for lack in self.lacks)), None)


def orders_of(entry: Entry, task: Task | None = None) -> list[tuple[Task, str]]:
    """The single edits that it asks for, or those of one task."""
    orders = orders_in(entry.task, entry.instruction) if entry.task else []
    return [order for order in orders if task in (None, order[0])]


def _asking(task: Task, what: str) -> Lack:
    return lambda entry: None if orders_of(entry, task) else f"the instruction asks for no {what}"


def _edit(entry: Entry) -> str | None:
    return None if entry.source_video else "the case is no edit"


def _prompts(entry: Entry) -> str | None:
    return None if entry.shot_prompts else "the case has no shot_prompts"


def _shot_count(entry: Entry) -> str | None:
    return None if entry.shot_count else "the case has no shot_prompts or cuts"


def _several_shots(entry: Entry) -> str | None:
    return "the case asks for one shot" if entry.shot_count == 1 else None


def _shared_scene(entry: Entry) -> str | None:
    return "no two shots are of one scene" if 0 < len(entry.scenes) == len(set(entry.scenes)) else None


def _reference(entry: Entry) -> str | None:
    return None if entry.reference_image else "the case has no reference_image"


JUDGED_LOGIC = ("Scene.Logic", "Casting.Logic", "Act.Logic", "Spat.Logic")
METRICS = {
    **dict.fromkeys(("IF", "PR", "SR", "EQ"), Metric((_edit,))),
    "style": Metric((_asking("style", "style"),)),
    "camera_motion": Metric((_asking("camera", "camera move"),)),
    "subject_motion": Metric((_asking("subject_movement", "movement of a subject"),)),
    **dict.fromkeys(("SC", "BC", "TC", "MS", "AES"), Metric(is_ranked=False)),
    "CLIP": Metric((_edit,), is_ranked=False),
    "FVD": Metric((_edit,), float("inf"), is_of_set=True, is_ranked=False),
    "Txt.Align": Metric((_prompts,)),
    "Trans.Dev": Metric((_shot_count,), MAX_DEVIATION),
    "Scene.Con": Metric((_several_shots, _shared_scene)),
    "Con.Gap": Metric((_several_shots,), 1, is_of_set=True),
    **dict.fromkeys(JUDGED_LOGIC, Metric((_several_shots,))),
    "Ref-Sub.Con": Metric((_reference,)),
    "Inter-Sub.Con": Metric((_reference, _several_shots)),
    "Subj.Recall": Metric((_reference,)),
    "Act.Str": Metric(),
    "ACP-Var": Metric((_reference,)),
    "CP-Rate": Metric((_reference,), 1),
    "Slideshow": Metric(worst=1),
}


def metric[**P](key: str) -> Callable[[Callable[Concatenate[Case, P], Score]], Callable[Concatenate[Case, P], Score]]:
    """Makes a function give a null score, with the reason, for a case that its metric does not apply to."""

    def declare(function: Callable[Concatenate[Case, P], Score]) -> Callable[Concatenate[Case, P], Score]:
        @wraps(function)
        def score(case: Case, /, *args: P.args, **kwargs: P.kwargs) -> Score:
            if reason := METRICS[key].why_not(case.entry):
                return Score(None, None, reason)
            return function(case, *args, **kwargs)

        return score

    return declare


def measured(way: str, *models: Any) -> Callable[[Callable[[], float]], Score]:
    """Takes a measurement, and names its way and models. What the video lacks gives no value, but a reason."""
    by = by_measure(way, *models)

    def take(measure: Callable[[], float]) -> Score:
        try:
            return Score(float(measure()), by)
        except Unmeasurable as error:
            return Score(None, by, str(error))

    return take


def by_measure(way: str, *models: Any) -> str:
    return f"measure {MEASURE_VERSION}: {way}" + f" ({', '.join(dict.fromkeys(map(str, models)))})" * bool(models)


def by_judge(judge: Any) -> str:
    return f"rubric {RUBRIC_VERSION}: judged ({judge})"


NO_JUDGE = Score(None, None, "it takes a judge, and the profile has none")
