"""Goku-Bench's metrics."""

from typing import Any

from shotwright.bench import edits, tasks, usual
from shotwright.bench.edits import Evidence
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, Weights, node
from shotwright.models.roles import AestheticHead, Embedder, FlowEstimator, Judge, TextEmbedder, VideoEmbedder
from shotwright.records import Case

OPEN = "Open Cases"


def _named_by(role: str, widget: str) -> Weights:
    def weights(widgets: dict[str, Any]) -> dict[str, str | None]:
        return {role: widgets[widget].strip() or None}

    return weights


@node(Kind.ITEM, "metrics", id="ShotwrightScoreInstruction", after=OPEN)
def score_instruction(
    case: Case, run: Run, embedder: Embedder, text_embedder: TextEmbedder, estimator: FlowEstimator, judge: Judge | None
) -> Case:
    """IF: whether the edit is what was asked for. By the judge, or else measured."""
    evidence = Evidence(case, embedder, text_embedder, estimator, run)
    return case.with_results({"IF": edits.instruction_following(case, evidence, judge)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreRealism", after=OPEN)
def score_realism(case: Case, run: Run, judge: Judge | None) -> Case:
    """PR: whether light, shadow, contact and motion are right. Null without a judge."""
    return case.with_results({"PR": edits.physical_realism(case, judge, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScorePlacement", after=OPEN)
def score_placement(case: Case, run: Run, judge: Judge | None) -> Case:
    """SR: whether the edit is where it was asked for, and only there. By the judge, or else measured."""
    return case.with_results({"SR": edits.spatial_relations(case, judge, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreQuality", after=OPEN)
def score_quality(
    case: Case, run: Run, embedder: Embedder, text_embedder: TextEmbedder, estimator: FlowEstimator, judge: Judge | None
) -> Case:
    """EQ: the edit's overall quality. By the judge, or else measured."""
    evidence = Evidence(case, embedder, text_embedder, estimator, run)
    return case.with_results({"EQ": edits.editing_quality(case, evidence, judge)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreStyle", after=OPEN)
def score_style(case: Case, run: Run, embedder: Embedder, text_embedder: TextEmbedder) -> Case:
    """The likeness to the asked style: to the case's style_image, or else to the style's name."""
    return case.with_results({"style": tasks.style(case, embedder, text_embedder, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreCameraMotion", after=OPEN)
def score_camera_motion(case: Case, run: Run, estimator: FlowEstimator) -> Case:
    """Whether the camera makes the asked move, beyond whatever it does in the source."""
    return case.with_results({"camera_motion": tasks.camera_motion(case, estimator, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreSubjectMotion", after=OPEN)
def score_subject_motion(
    case: Case, run: Run, embedder: Embedder, text_embedder: TextEmbedder, estimator: FlowEstimator, judge: Judge | None
) -> Case:
    """Whether the subject moves as asked, with the camera's motion taken out."""
    evidence = Evidence(case, embedder, text_embedder, estimator, run)
    return case.with_results({"subject_motion": tasks.subject_motion(case, evidence, judge)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreConsistency", after=OPEN)
def score_consistency(case: Case, run: Run, embedder: Embedder, text_embedder: TextEmbedder) -> Case:
    """SC and BC: whether the subject and the background stay the same."""
    scores = usual.subject_consistency(case, embedder, run), usual.background_consistency(case, text_embedder, run)
    return case.with_results(dict(zip(("SC", "BC"), scores, strict=True)))


@node(Kind.ITEM, "metrics", id="ShotwrightScoreText", after=OPEN)
def score_text(case: Case, run: Run, embedder: TextEmbedder) -> Case:
    """CLIP: how well the edit fits the case's target_caption, or else its instruction."""
    return case.with_results({"CLIP": usual.text_alignment(case, embedder, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreSmoothness", after=OPEN)
def score_smoothness(case: Case, run: Run, estimator: FlowEstimator) -> Case:
    """TC and MS: whether the video is free of flicker, and moves evenly."""
    scores = usual.temporal_consistency(case, estimator, run), usual.motion_smoothness(case, estimator, run)
    return case.with_results(dict(zip(("TC", "MS"), scores, strict=True)))


@node(Kind.ITEM, "metrics", id="ShotwrightScoreAesthetics", after=OPEN, weights=_named_by("head", "weights"))
def score_aesthetics(
    case: Case, run: Run, embedder: TextEmbedder, head: AestheticHead | None, weights: str = ""
) -> Case:
    """AES: how good the video looks.

    weights: A .safetensors file of linear layers that rate the text embedder's vectors from 0 to 10. Empty sets
        praising prompts against blaming ones.
    """
    return case.with_results({"AES": usual.aesthetics(case, embedder, head, run)})


@node(Kind.ITEM, "metrics", id="ShotwrightScoreVideoDistance", after=OPEN, weights=_named_by("network", "weights"))
def score_video_distance(
    case: Case, run: Run, embedder: Embedder, network: VideoEmbedder | None, weights: str = ""
) -> Case:
    """FVD: how far a method's videos are from their sources, as a set. Leaderboard finishes it.

    weights: A video model of transformers, such as VideoMAE, as a hub id or a folder. Empty uses the embedder's frames.
    """
    return case.with_results({"FVD": usual.video_features(case, embedder, network, run)})
