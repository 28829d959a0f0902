"""Decisions on items, from the gallery or from a file, and the exports that they reach."""

import json
from fractions import Fraction

import numpy as np
import pytest

from helpers import api_graph, assert_did_no_work, build, rows, save, write_film
from shotwright.api import prepare
from shotwright.errors import Refused
from shotwright.export.gallery import Gallery
from shotwright.export.watch import Watch
from shotwright.gauges import reading_gauges
from shotwright.media.encode import write_mask_video
from shotwright.records import Edit

CHAIN = "LoadVideos", "SplitShots", ("FilterLength", {"min_seconds": 1}), "EncodeClips"


@pytest.fixture
def run(videos, tmp_path):
    """The shots are of 30, 12, 40 and 36 frames, and the second is dropped."""
    graph = save(tmp_path / "graph.json", api_graph(*CHAIN, ("Export", {"layout": "diffusion-pipe"})))

    def run(*settings):
        (job,), watch = prepare(graph, inputs=videos, output=tmp_path / "out", settings=settings).builds, Watch()
        with reading_gauges(watch.read):
            outcome = job.run(watch.note)
        return outcome, Gallery(outcome.items, watch.accounts, outcome.folder), watch

    run.graph = graph
    return run


def lengths(outcome):
    return {row["frame_count"]: (row.get("review"), row["caption"]) for row in outcome.manifest}


def test_decisions_reach_the_manifest_and_the_layout_and_can_be_undone(run, videos):
    _, gallery, _ = run()
    first, second, _ = (card["number"] for card in gallery.page("kept", 0)["cards"])
    (short,) = gallery.page("at Filter Length", 0)["cards"]
    gallery.decide(first, "reject", None)
    assert gallery.decide(second, None, " A  <b>wall</b>,\nmoving. ")["rewording"]
    gallery.decide(short["number"], "accept", None)

    outcome, gallery, _ = run()
    assert lengths(outcome) == {12: ("accepted", None), 40: ("reworded", "A <b>wall</b>, moving."), 36: (None, None)}
    assert [(row["frame_count"], row["reason"]) for row in outcome.dropped] == [(30, "rejected in review")]
    assert "A <b>wall</b>, moving." in [
        path.read_text().strip() for path in outcome.folder.glob("diffusion-pipe/**/*.txt")
    ]
    again = build(run.graph, videos, outcome.folder, workers=2)
    assert again.manifest == outcome.manifest
    assert_did_no_work(again.run)

    (rejected,) = gallery.page("dropped", 0)["cards"]
    assert rejected["can_review"] and rejected["verdict"] == "reject"
    gallery.decide(rejected["number"], None, None)
    assert sorted(lengths(run("Filter Length.min_seconds=1.2")[0])) == [12, 30, 36, 40]


def test_a_decision_does_not_pass_to_another_video_under_the_same_name(run, videos):
    _, gallery, _ = run()
    gallery.decide(2, "reject", None)
    write_film(videos / "b.mp4", [36], seed=5)
    outcome = run()[0]
    assert 36 in lengths(outcome) and outcome.run["unmatched_decisions"] == 1


def test_a_file_by_hand_counts_and_a_faulty_one_is_refused_before_any_change(run):
    before = run()[0]
    path, line = before.folder / "review.jsonl", json.dumps({"id": before.manifest[0]["id"], "verdict": "reject"})
    for text, message in (f"{line}\n{{", "line 2"), (line.replace("reject", "no"), "verdict"):
        path.write_text(text)
        with pytest.raises(Refused, match=message):
            run()
    assert rows(before.folder) == before.manifest
    path.write_bytes(f"\ufeff{line}\r\n\r\n".encode())
    assert sorted(lengths(run()[0])) == [36, 40]


def test_a_sequence_takes_a_line_for_each_shot(videos, tmp_path):
    graph = save(tmp_path / "g.json", api_graph("LoadVideos", "SplitShots", "GroupSequences", "Export"))
    outcome = build(graph, videos / "a.mp4", tmp_path / "out", "Group Sequences.min_seconds=0")
    gallery = Gallery(outcome.items, [], outcome.folder)
    with pytest.raises(ValueError, match="has 3 shots"):
        gallery.decide(0, None, "One.")
    gallery.decide(0, None, "One.\r\nTwo.\r\n\r\nThree.")
    outcome = build(graph, videos / "a.mp4", tmp_path / "out", "Group Sequences.min_seconds=0")
    assert outcome.manifest[0]["caption"] == "Shot 1: One.\nShot 2: Two.\nShot 3: Three."


@pytest.mark.parametrize(
    ("task", "width", "is_shown"), [("style", 16, True), ("multi_task", 64, False), ("add", 0, True)]
)
def test_a_mask_is_shown_unless_it_is_the_whole_picture(tmp_path, task, width, is_shown):
    mask = tmp_path / "mask.mp4"
    mask.write_text("no video")
    if width:
        write_mask_video(mask, np.broadcast_to(np.arange(64) < width, (3, 48, 64)), Fraction(24))
    videos = dict.fromkeys(["source_video", "edited_video", "mask_video"], mask)
    gallery = Gallery([Edit(id="a", source="a", clip=None, task=task, instruction="Do.", **videos)], [])
    assert ("mask" in gallery.page("kept", 0)["cards"][0]["media"]) == is_shown


def test_a_filter_is_watched_with_its_values_and_the_widgets_of_its_limits(run):
    row = run()[2].as_rows()["3"]
    assert (row["in"], row["kept"], row["dropped"]) == (4, 3, 1)
    (gauge,) = row["gauges"]
    assert gauge["values"] == pytest.approx([frames / 24 for frames in (12, 30, 36, 40)])
    assert [(limit["widget"], limit["value"]) for limit in gauge["limits"]] == [("min_seconds", 1), ("max_seconds", 20)]
