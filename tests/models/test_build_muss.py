"""build_muss with the real small models, on a real film."""

import shutil

import numpy as np
import pytest

from endpoint_examples import good_reply
from helpers import api_graph, assert_did_no_work, build, by_title, ranges, save
from scripted_server import form_of, prompt_of, scripted_server
from shotwright.graph.reader import open_workflow
from shotwright.media.decode import read_video
from shotwright.media.stills import read_image

CUTS = [0, 76, 121, 319, 457, 545, 611, 652]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def film(footage_folder, tmp_path_factory):
    return shutil.copy(footage_folder / "films/sintel_rooftops_26s.mp4", tmp_path_factory.mktemp("in") / "a #1 <b>.mp4")


@pytest.fixture(scope="module")
def built(film, store, tmp_path_factory):
    return build("build_muss", film, tmp_path_factory.mktemp("out"), cache=store, profile="small")


def on_track(outcome, track):
    return [row for row in outcome.manifest if row["track"] == track]


def test_the_film_becomes_sequences_with_one_name_for_its_heroine(built):
    assert not built.failed
    stories = on_track(built, "narrative")
    assert [start for row in stories for start, _ in ranges(row["shots"])] == CUTS[:-1]
    (heroine,) = {(entry["id"], entry["name"]) for row in built.manifest for entry in row["cast"]}
    assert "red hair" in heroine[1]
    for row in built.manifest:
        assert row["caption"].lower().count(f"a {heroine[1]}") == 1
        assert all(heroine[1] in shot["caption"] for shot in row["shots"] if shot["cast"])
        assert row["made_by"]["director"].startswith("composed from the cast")
        assert len(read_video(built.folder / row["video"])) == row["end_frame"] - row["start_frame"]
        assert row["height"] < 400  # without its bars


def test_her_references_are_cut_outs_from_other_shots(built):
    pairs = on_track(built, "subject")
    assert len(pairs) >= 5 and any(row["cuts"] for row in pairs)
    for row in pairs:
        assert not row["start_frame"] - 32 <= row["reference_frame"] < row["end_frame"] + 32
        white = (read_image(built.folder / row["reference_image"]) == 255).all(axis=2)
        assert white[[0, -1]].all() and 0.3 < white.mean() < 0.92


def test_a_second_run_does_nothing_and_each_model_loaded_once(built, film, store, tmp_path):
    assert {model["loads"] for model in built.run["models"]} == {1}
    again = build("build_muss", film, tmp_path, cache=store, profile="small")
    assert_did_no_work(again.run)
    assert again.manifest == built.manifest


def test_the_report_has_storyboards_the_cast_and_references(built, browser):
    page = browser.new_page(viewport={"width": 1200, "height": 12000})
    page.goto((built.folder / "report.html").as_uri())
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("#narrative img").count() == len(CUTS) - 1
    assert page.locator("#subject img.cut-out").count() == len(on_track(built, "subject"))
    assert page.get_by_text("Cast of a #1 <b>.mp4").count() == page.locator(".cast img").count() == 1
    assert page.get_by_text(built.manifest[0]["shots"][0]["caption"]).count()
    page.close()


@pytest.mark.parametrize("is_same", [True, False])
def test_a_judge_checks_the_cast_and_directs_the_captions(built, film, store, tmp_path, monkeypatch, is_same):
    graph = open_workflow("build_muss").as_prompt()
    (loader,) = [node for node in graph.values() if node["class_type"] == "ShotwrightLoadVideos"]
    graph["90"] = {"class_type": "ShotwrightUseEndpoint", "inputs": {"model": str(is_same)}}
    loader["inputs"]["settings"] = ["90", 0]
    replies = {
        None: "A woman climbs over roofs.",
        "Doubts": {"wrong_sentences": []},
        "Tags": {"subjects": ["Woman"]},
        "Sameness": {"reason": "scripted", "same_individual": is_same},
    }
    with scripted_server(lambda body: replies.get(form_of(body)) or good_reply(prompt_of(body))) as server:
        monkeypatch.setenv("SHOTWRIGHT_ENDPOINT_LOCAL_URL", server.url)
        outcome = build(save(tmp_path / "graph.json", graph), film, tmp_path / "out", cache=store, profile="small")
    assert not outcome.failed
    assert bool(on_track(outcome, "subject")) == is_same
    characters = {entry["id"] for row in outcome.manifest for entry in row["cast"]}
    assert (len(characters) == 1) == is_same
    for row in outcome.manifest:
        assert row["caption"].count("A tall ranger, in boots,") == 1
        assert row["cast"][0]["name"] == "tall ranger" and row["made_by"]["identity_check"] == f"{is_same} at local"


@pytest.mark.slow
def test_a_set_up_that_comes_back_gives_no_reference(footage_folder, store, tmp_path):
    subjects = "FindSubjects", "MatchCast", "PairSubjects"
    graph = save(tmp_path / "graph.json", api_graph("LoadVideos", "SplitShots", "LimitSize", *subjects, "Export"))
    film = footage_folder / "films/tears_of_steel_1080p_hevc_14s.mp4"
    (tmp_path / "list.csv").write_text(f"path,start_seconds\n{film},8.125\n")
    outcome = build(graph, tmp_path / "list.csv", tmp_path / "out", cache=store, profile="small")
    refused = [row for row in outcome.dropped if "same camera set-up" in row["reason"]]
    assert (outcome.manifest, ranges(refused)) == ([], [(195, 250), (287, 335)])


@pytest.mark.slow
def test_goku_gets_a_second_pair_whose_reference_is_from_another_shot(film, store, tmp_path):
    others = "remove", "add", "swap", "alter", "style", "camera", "subject_movement", "reference_swap", "multi_task"
    clips = "LoadVideos", "SplitShots", ("FilterLength", {"min_seconds": 1.7, "max_seconds": 2.7}), "CropBars"
    plans = ("RetimeClips", {"fps": 8}), ("PlanEdits", dict.fromkeys(others, 0)), ("FindObjects", {"min_speed": 0})
    checks = ("TrackMasks", {"min_travel": 0}), "NameObjects", "CheckPlans", "OfferReferences", "PickReference"
    graph = api_graph(*clips, *plans, *checks, "CheckReferences", "RemoveObject", "ReferencePairs", "Export")
    outcome = build(save(tmp_path / "graph.json", graph), film, tmp_path / "out", cache=store, profile="small")
    real = [row for row in outcome.manifest if row["reference_from"] == "other shot"]
    assert real and by_title(outcome.run)["Offer References"]["out"] == 2 + len(real)
    for row in real:
        assert row["task"] == "reference_add" and not row["start_frame"] <= row["reference_frame"] < row["end_frame"]
        assert len(read_video(outcome.folder / row["edited_video"])) == row["frame_count"]
        assert np.mean(read_image(outcome.folder / row["reference_image"]) == 255) > 0.3
