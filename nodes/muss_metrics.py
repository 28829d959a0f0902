"""The metrics of MuSS's Cinematic Narrative Benchmark."""

from shotwright.bench import stories, subjects
from shotwright.bench.subjects import Search
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, node
from shotwright.models.roles import (
    Detector,
    Embedder,
    FlowEstimator,
    Judge,
    Matcher,
    PoseEstimator,
    TextEmbedder,
    Tracker,
)
from shotwright.records import Case

OPEN = "Open Cases"


@node(Kind.ITEM, "metrics", id="ShotwrightScoreShotPrompts", after=OPEN)
def score_shot_prompts(case: Case, run: Run, embedder: TextEmbedder) -> Case:
    """Txt.Align: how well each shot fits its own prompt."""
    return case.with_results({"Txt.Align": stories.shot_alignment(case, embedder, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreCuts", after=OPEN)
def score_cuts(case: Case) -> Case:
    """Trans.Dev: how far the cuts are from the asked ones, in frames. Missing and extra cuts count."""
    return case.with_results({"Trans.Dev": stories.transition_deviation(case)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreScenes", after=OPEN)
def score_scenes(case: Case, run: Run, embedder: Embedder, detector: Detector) -> Case:
    """Scene.Con: how alike the backgrounds of one scene's shots are."""
    return case.with_results({"Scene.Con": stories.scene_consistency(case, embedder, detector, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreConsistencyGap", after=OPEN)
def score_consistency_gap(case: Case, run: Run, embedder: Embedder, estimator: FlowEstimator) -> Case:
    """Con.Gap: how unlike real film a method's cuts are, as a set. Needs real_film in Load Cases, and Leaderboard."""
    return case.with_results({"Con.Gap": stories.cut_likenesses(case, embedder, estimator, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreLogic", after=OPEN)
def score_logic(case: Case, run: Run, judge: Judge | None) -> Case:
    """Scene.Logic, Casting.Logic, Act.Logic and Spat.Logic: continuity across cuts. Null without a judge."""
    return case.with_results(stories.logic(case, judge, run))


@node(Kind.ITEM, "metrics", id="ShotwrightScoreAction", after=OPEN)
def score_action(case: Case, run: Run, estimator: FlowEstimator) -> Case:
    """Act.Str: how strongly things move. Slideshow: 1 if nothing does, but for the whole picture."""
    scores = {"Act.Str": subjects.action_strength(case, run), "Slideshow": stories.slideshow(case, estimator, run)}
    return case.with_results(scores)


@node(Kind.ITEM, "metrics", id="ShotwrightScoreIdentity", after=OPEN)
def score_identity(case: Case, run: Run, detector: Detector, tracker: Tracker, embedder: Embedder) -> Case:
    """Subj.Recall, Ref-Sub.Con and Inter-Sub.Con: whether the subject is there, and stays the reference's."""
    search = Search(case, detector, tracker, embedder, run)
    return case.with_results(
        {
            "Ref-Sub.Con": subjects.reference_consistency(case, search),
            "Inter-Sub.Con": subjects.inter_shot_consistency(case, search),
            "Subj.Recall": subjects.subject_recall(case, search),
        }
    )


@node(Kind.ITEM, "metrics", id="ShotwrightScoreCopying", after=OPEN)
def score_copying(
    case: Case,
    run: Run,
    detector: Detector,
    tracker: Tracker,
    embedder: Embedder,
    matcher: Matcher,
    poser: PoseEstimator | None,
) -> Case:
    """ACP-Var: how far the subject's pose is from the reference's. CP-Rate: how often it is a mere copy."""
    search = Search(case, detector, tracker, embedder, run)
    variation, rate = subjects.pose_variation(case, search, matcher, poser), subjects.copy_rate(case, search, matcher)
    return case.with_results({"ACP-Var": variation, "CP-Rate": rate})
