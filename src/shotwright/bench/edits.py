"""Goku-Bench's four general metrics: by a judge where there is one, and otherwise measured."""

import math
import re
from dataclasses import dataclass
from statistics import fmean

from shotwright.bench.catalogue import NO_JUDGE, by_judge, measured, metric, orders_of
from shotwright.bench.rubrics import mark_of_edit
from shotwright.bench.samples import Sample
from shotwright.edits.room import STEPS
from shotwright.edits.verify.claims import SHIFT, claim_of_order
from shotwright.edits.verify.rounds import BACKGROUND, EVERYWHERE
from shotwright.keeper import UNKEPT, Keeper
from shotwright.media.levels import rise
from shotwright.metrics import following
from shotwright.metrics.camera import camera_travel, measure_camera_path
from shotwright.metrics.pairs import measure_change
from shotwright.metrics.placement import measure_placement, measure_shift
from shotwright.metrics.quality import measure_sharpness
from shotwright.metrics.steadiness import measure_flicker, measure_motion_kept
from shotwright.models.roles import Embedder, FlowEstimator, Judge, TextEmbedder
from shotwright.perception.camera_moves import find_moves
from shotwright.records import Case, Score, Task

# Evidence of this size makes it as likely as not that an order was carried out.
EVEN_GAIN, EVEN_TRAVEL = 0.05, 0.03
# Words for a place in the picture, each with its axis and its end of that. "The left of the lamp" is no such place.
PLACES = {"left": (0, 0), "right": (0, 1), "top": (1, 0), "upper": (1, 0), "bottom": (1, 1), "lower": (1, 1)}
OF_SOMETHING = r"(?: side)? of (?!the (?:video|scene|frame))| (?:hand|arm|leg|foot|eye|ear)"
PLACE = re.compile(rf"\b(?:on|in|at|from|to) the (?:\w+ )?({'|'.join(PLACES)})\b(?!{OF_SOMETHING})")
WAY = re.compile(rf"(?<!on the )(?<!at the )(?<!from the )(?<!from )\b({'|'.join(STEPS)})(?:wards?)?\b")


@dataclass(frozen=True)
class Evidence:
    """What pixels and embeddings say of an edit. Each part runs from 0 to 1."""

    case: Case
    embedder: Embedder
    text_embedder: TextEmbedder
    estimator: FlowEstimator
    keeper: Keeper = UNKEPT

    @property
    def models(self) -> tuple[object, ...]:
        return self.embedder, self.text_embedder, self.estimator

    def related(self) -> float:
        """Its edges are where the source's are; or, since a new camera move or action shifts them, it looks alike."""
        videos, once = self.case.videos, self.keeper.once
        first, second = (s.embedded(self.embedder, once)[0] for s in (Sample.of_source(videos), Sample.of(videos)))
        return max(
            rise(_differences(self.case, self.keeper)["layout"], 0.03, 0.15), rise(float(first @ second), 0.3, 0.6)
        )

    def done(self, task: Task, order: str) -> float:
        """Never quite 0 or 1, so that weak evidence for an edit still ranks above evidence against it."""
        once, pair, reference = self.keeper.once, self.case.videos.pair, self.case.entry.reference_image
        if task == "camera":
            return _belief(camera_travel(self.camera_path(), find_moves(order)), EVEN_TRAVEL)
        if way := way_in(order):
            return _belief(once(measure_shift, *pair, self.camera_path(), way), EVEN_TRAVEL)
        if reference and task not in EVERYWHERE:
            vectors = once(following.embed_change, *pair, True, self.embedder)
            return _belief(once(following.measure_reference_gain, vectors, reference, self.embedder), EVEN_GAIN)
        if not (claim := claim_of_order(task, order)):
            return 0.5
        vectors = once(following.embed_change, *pair, claim.is_local, self.text_embedder)
        gain = once(following.measure_text_gain, vectors, claim.before, claim.after, self.text_embedder)
        return _belief(gain, EVEN_GAIN)

    def camera_path(self) -> list[list[float]]:
        return self.keeper.once(measure_camera_path, *self.case.videos.pair, self.estimator)

    def following(self) -> float:
        entry = self.case.entry
        orders = orders_of(entry) or [("alter", entry.instruction.lower())]
        return _changed(self.case, self.keeper) * self.related() * fmean(self.done(*order) for order in orders)

    def finished(self) -> float:
        once, pair = self.keeper.once, self.case.videos.pair
        before, after = (once(measure_sharpness, footage) for footage in pair)
        steady = 1 - rise(once(measure_flicker, *pair, self.estimator), 0, 10)
        return steady * rise(once(measure_motion_kept, *pair), 0, 0.5) * min(1, (after + 0.01) / (before + 0.01))


def _differences(case: Case, keeper: Keeper) -> dict[str, float]:
    return keeper.once(measure_change, *case.videos.pair, case.videos.mask)


def _changed(case: Case, keeper: Keeper) -> float:
    return rise(_differences(case, keeper)["change"], 10, 30)


def _placed(case: Case, keeper: Keeper) -> float:
    """Whether what changed is where it was asked for, and nothing else did."""
    orders, apart = orders_of(case.entry), _differences(case, keeper)
    tasks = {task for task, _ in orders}
    if tasks & set(EVERYWHERE) or not orders or any(BACKGROUND.search(words) for _, words in orders):
        return rise(apart["first_layout" if tasks & {"camera", "subject_movement"} else "layout"], 0, 0.7)
    if "changed_outside" in apart:
        return 1 - rise(apart["changed_outside"], 0, 0.3)
    centre, elsewhere = keeper.once(measure_placement, *case.videos.pair, len(orders))
    places = [PLACES[word] for word in PLACE.findall(orders[0][1])] if len(orders) == 1 else []
    there = min((1 - rise(abs(centre[axis] - end), 0.5, 0.7) for axis, end in places), default=1.0)
    return there * (1 - rise(elsewhere, 0, 0.3)) * (1 - rise(apart["changed_area"], 0.5, 0.9))


def _belief(evidence: float, even: float) -> float:
    return (1 + math.tanh((evidence - even) / even / 2)) / 2


def way_in(order: str) -> tuple[int, int] | None:
    """The direction that a subject is to be moved in."""
    ways = WAY.findall(order) if SHIFT.match(order) else []
    return STEPS[ways[-1]] if ways else None


def judged(case: Case, name: str, judge: Judge, keeper: Keeper) -> Score:
    return Score(mark_of_edit(case, name, judge, keeper), by_judge(judge))


@metric("IF")
def instruction_following(case: Case, evidence: Evidence, judge: Judge | None = None) -> Score:
    if judge:
        return judged(case, "instruction_following", judge, evidence.keeper)
    return measured("gain towards the instruction", *evidence.models)(evidence.following)


@metric("PR")
def physical_realism(case: Case, judge: Judge | None, keeper: Keeper = UNKEPT) -> Score:
    return judged(case, "physical_realism", judge, keeper) if judge else NO_JUDGE


@metric("SR")
def spatial_relations(case: Case, judge: Judge | None = None, keeper: Keeper = UNKEPT) -> Score:
    if judge:
        return judged(case, "spatial_relations", judge, keeper)
    return measured("where pixels changed")(lambda: _changed(case, keeper) * _placed(case, keeper))


@metric("EQ")
def editing_quality(case: Case, evidence: Evidence, judge: Judge | None = None) -> Score:
    if judge:
        return judged(case, "editing_quality", judge, evidence.keeper)
    # A spill counts for half at most: an edit that is otherwise good is still of some use.
    return measured("IF, SR and finish", *evidence.models)(
        lambda: (evidence.following() * (1 + _placed(case, evidence.keeper)) / 2 * evidence.finished()) ** (1 / 3)
    )
