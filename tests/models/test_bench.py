"""The benchmark graphs from end to end: lists, counters, failures, judges and repeating a run."""

import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from helpers import (
    api_graph,
    assert_did_no_work,
    build,
    by_title,
    pan,
    rolling_ball,
    rows,
    save,
    shots,
    write_film,
    write_frames,
)
from scripted_server import form_of, images_of, prompt_of, scripted_server
from shotwright.api import prepare
from shotwright.bench import catalogue, samples
from shotwright.bench.cases import list_entries
from shotwright.cli import app
from shotwright.errors import Refused
from shotwright.graph.reader import open_workflow
from shotwright.media import holding
from shotwright.models.backends import LazyModel

BALL, MASKS = rolling_ball(12)
BLUE = np.where(MASKS[..., None], np.uint8([30, 40, 210]), BALL)
GOKU_KEYS = [
    "IF",
    "PR",
    "SR",
    "EQ",
    "style",
    "camera_motion",
    "subject_motion",
    "SC",
    "BC",
    "TC",
    "MS",
    "AES",
    "CLIP",
    "FVD",
]
ORDERS = {"colour": "Make the ball blue.", "zoom <1>": "Make the camera zoom in."}


@pytest.fixture(autouse=True, scope="module")
def fewer_frames():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(samples, "FRAMES", 2)
        yield


def write_list(path, entries):
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return path


def write_cases(folder, methods=("blue", "short")):
    """Two cases, each with videos of its own."""
    entries = []
    for number, (case, instruction) in enumerate(ORDERS.items()):
        flip = np.s_[:, :, :: -1 if number else 1]
        videos = {"source": BALL[flip], "blue": BLUE[flip], "short": BALL[flip][:8, 8:-8], "dark": BALL[flip] // 2}
        for name in ("source", *methods):
            write_frames(folder / f"{number}/{name}.mp4", videos[name])
        shared = {"id": case, "instruction": instruction, "source_video": f"{number}/source.mp4", "seed": number}
        entries += [shared | {"method": method, "edited_video": f"{number}/{method}.mp4"} for method in methods]
    return write_list(folder / "cases.jsonl", entries)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def first(store, tmp_path_factory):
    cases = write_cases(tmp_path_factory.mktemp("cases"))
    return build("bench_goku", cases, tmp_path_factory.mktemp("out"), cache=store)


def total(outcome, counter):
    return sum(node.get(counter, 0) for node in outcome.run["nodes"])


def column(outcome, key):
    (found,) = [column for column in outcome.summary["leaderboard"][0]["columns"] if column["metric"] == key]
    return found


def test_a_row_is_its_case_with_every_score_its_way_or_its_reason(first):
    assert [(row["id"], row["method"], row["seed"]) for row in first.manifest] == [
        (case, method, seed) for seed, case in enumerate(ORDERS) for method in ("blue", "short")
    ]
    for row in first.manifest:
        assert list(row["scores"]) == GOKU_KEYS
        assert all(key in row["why_null" if value is None else "scored_by"] for key, value in row["scores"].items())
        assert (first.folder / row["source_video"]).is_file() and (first.folder / row["edited_video"]).is_file()
    assert [row["method"] for row in first.summary["leaderboard"][0]["methods"]] == ["blue", "short"]
    assert json.loads((first.folder / "summary.json").read_bytes()) == first.summary
    assert column(first, "FVD")["methods"]["blue"]["score"] > 0
    assert all((first.folder / f"leaderboard.{kind}").stat().st_size for kind in ("csv", "md"))


def test_each_video_is_decoded_once_and_embedded_once_by_each_model(first):
    assert total(first, "frames_decoded") == by_title(first.run)["Open Cases"]["frames_decoded"] == 2 * (12 + 12 + 8)
    assert total(first, "videos_embedded") == 2 * 4 + 2  # only DINOv2 sees a whole source


def test_adding_a_method_scores_only_that_method(first, store, tmp_path):
    more = build("bench_goku", write_cases(tmp_path / "in", ("blue", "short", "dark")), tmp_path / "out", cache=store)
    assert [row for row in more.manifest if row["method"] != "dark"] == first.manifest
    assert (total(more, "videos_embedded"), total(more, "frames_decoded")) == (2 * 2, 2 * (12 + 12))
    assert by_title(more.run)["Score Instruction"]["cached"] == 4


def test_shards_give_the_same_leaderboard(first, store, tmp_path):
    cases = write_cases(tmp_path / "cases")
    for shard in "0/2", "1/2":
        prepare("bench_goku", inputs=[cases], output=tmp_path / "out", cache=store, shard=shard).run()
    merged = build("bench_goku", cases, tmp_path / "out", cache=store)
    assert merged.summary["leaderboard"] == first.summary["leaderboard"]
    assert_did_no_work(merged.run)


def test_a_video_too_large_to_hold_scores_the_same(first, tmp_path, monkeypatch):
    monkeypatch.setattr(holding, "MAX_PIXELS", 160 * 96 * 5)
    graph = save(
        tmp_path / "graph.json", api_graph("LoadCases", "OpenCases", "ScorePlacement", "ScoreSmoothness", "Export")
    )
    streamed = build(graph, first.folder, tmp_path / "out")
    assert all(
        a["scores"].items() <= b["scores"].items() for a, b in zip(streamed.manifest, first.manifest, strict=True)
    )


def test_a_missing_a_broken_and_an_unlisted_video_are_failed_cases(first, store, tmp_path):
    cases = write_cases(tmp_path / "in")
    entries = rows(cases.parent, "cases")
    (cases.parent / "0/blue.mp4").write_bytes(b"no video")
    (cases.parent / "1/blue.mp4").unlink()
    outcome = build("bench_goku", write_list(cases, entries[:3]), tmp_path / "out", cache=store)
    assert [(row["id"], row["method"], row["node"]) for row in outcome.failed] == [
        ("colour", "blue", "Open Cases"),
        ("zoom <1>", "blue", "Load Cases"),
    ]
    standings = outcome.summary["leaderboard"][0]["methods"]
    assert [(row["method"], row["failed"]) for row in standings] == [("short", 1), ("blue", 2)]
    assert column(outcome, "SC")["methods"]["blue"]["score"] == 0


def test_the_saved_graph_gives_the_same_scores_from_nothing(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, ["run", str(first.folder / "benchmark.json"), "--workers=0"])  # with fewer frames
    assert done.exit_code == 0 and "The scores are those of the pinned run." in done.output
    again = tmp_path / "output/bench_goku_again"
    assert rows(again) == first.manifest
    assert (again / "benchmark.json").read_text() == (first.folder / "benchmark.json").read_text()


def test_the_output_folder_alone_is_enough_to_repeat_the_run(first, store, tmp_path):
    sent = shutil.copytree(first.folder, tmp_path / "sent")
    again = build(sent / "benchmark.json", sent, tmp_path / "out", cache=store)
    assert again.summary["reproduction"] == {"same": True, "differences": []}
    assert_did_no_work(again.run)


def test_the_saved_graph_says_what_differs(first, store, tmp_path, monkeypatch):
    cases = write_cases(tmp_path / "in")
    shutil.copy(cases.parent / "0/short.mp4", cases.parent / "0/blue.mp4")
    monkeypatch.setattr(catalogue, "MEASURE_VERSION", 2)
    again = build(first.folder / "benchmark.json", cases, tmp_path / "out", cache=store)
    kinds = [line.partition(": was")[0] for line in again.summary["reproduction"]["differences"]]
    assert {"input colour by blue, video", "scoring of IF", "score of colour by blue, IF"} <= set(kinds)
    assert not any("short" in kind or "zoom" in kind for kind in kinds)


def test_the_saved_graph_asks_for_the_revisions_that_were_used(first, tmp_path):
    (used,) = [model["revision"] for model in first.run["models"] if "dinov2" in model["name"]]
    (tmp_path / "other.json").write_text((first.folder / "benchmark.json").read_text().replace(used, "f" * 40))
    (job,) = prepare(tmp_path / "other.json", inputs=first.folder, output=tmp_path / "out").builds
    assert [LazyModel(b).revision for b in job.plan.backends if "dinov2" in b.name] == ["f" * 40]


def test_ratings_from_a_spreadsheet_are_correlated(first, store, tmp_path):
    order = sorted(first.manifest, key=lambda row: row["scores"]["SC"])
    lines = [f"{row['id']};{row['method']};{n},{half}" for n, row in enumerate(order) for half in (0, 5)]
    (tmp_path / "ratings.csv").write_text("\r\n".join(["ID;Method;Rating", *lines]), encoding="utf-8-sig")
    outcome = build(
        "bench_goku", first.folder, tmp_path / "out", f"Load Cases.ratings={tmp_path}/ratings.csv", cache=store
    )
    (found,) = [row for row in outcome.summary["correlations"] if row["metric"] == "SC"]
    assert (found["spearman"], found["videos"]) == (1, 4)


def test_the_report_plays_the_methods_side_by_side(first, browser):
    page = browser.new_page(viewport={"width": 1200, "height": 5000})
    page.goto((first.folder / "report.html").as_uri())
    page.wait_for_function("[...document.querySelectorAll('video')].every(video => video.videoWidth === 160)")
    assert [case.locator("video").count() for case in page.locator("#cases article").all()] == [3, 3]
    assert page.get_by_text("zoom <1>").count() == 1
    assert f"{column(first, 'IF')['methods']['blue']['score']:.3f}" in page.locator(".standings").first.inner_text()
    page.close()


def with_a_judge(name, path):
    graph = open_workflow(name).as_prompt()
    (loader,) = [node for node in graph.values() if node["class_type"] == "ShotwrightLoadCases"]
    graph["90"] = {"class_type": "ShotwrightUseEndpoint", "inputs": {"model": "m"}}
    loader["inputs"]["settings"] = ["90", 0]
    return save(path, graph)


def test_a_judge_is_asked_once_for_each_edit_and_its_marks_are_the_scores(first, tmp_path, monkeypatch):
    def script(body):
        sees_blue = (images_of(body)[-1][..., 2] > 180).mean() > 0.02
        marks = {"instruction_following": 5 if sees_blue else 1, "physical_realism": 4 if sees_blue else 2}
        return {"reason": "scripted", "spatial_relations": 3, "editing_quality": 2, "subject_motion": 1} | marks

    with scripted_server(script) as server:
        monkeypatch.setenv("SHOTWRIGHT_ENDPOINT_LOCAL_URL", server.url)
        outcome = build(with_a_judge("bench_goku", tmp_path / "graph.json"), first.folder, tmp_path / "out")
    assert [[row["scores"][key] for key in GOKU_KEYS[:4]] for row in outcome.manifest[:2]] == [
        [1, 0.75, 0.5, 0.25],
        [0, 0.25, 0.5, 0.25],
    ]
    assert column(outcome, "IF")["scored_by"] == "rubric 1: judged (m at local)"
    assert sorted(prompt_of(r.body).split("<<<")[1].split(">>>")[0] for r in server.requests) == sorted(
        [*ORDERS.values()] * 2
    )
    assert total(outcome, "frames_decoded") == total(first, "frames_decoded")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A build of sequences, from four films."""
    folder = tmp_path_factory.mktemp("dataset")
    for seed in range(4):
        write_film(folder / f"films/{seed}.mp4", [10, 12, 14, 10], seed)
    group = "GroupSequences", {"min_seconds": 0, "max_shots": 2}
    graph = save(folder / "graph.json", api_graph("LoadVideos", "SplitShots", group, "EncodeSequences", "Export"))
    return build(graph, folder / "films", folder / "built")


def test_a_test_set_is_drawn_from_a_build_and_scores_perfectly_against_itself(dataset, tmp_path):
    drawn = build(
        "draw_test_set", dataset.folder, tmp_path / "test", "Draw Test Set.per_task=3", "Draw Test Set.max_share=0.5"
    )
    training = rows(drawn.folder, "train")
    assert (len(drawn.manifest), len(drawn.dropped), len(training)) == (3, 1, 4)
    assert all(row in dataset.manifest for row in training)
    assert {row["source"] for row in training}.isdisjoint(row["source"] for row in drawn.manifest)
    outcome = build("bench_muss", drawn.folder, tmp_path / "out")
    assert [row["scores"]["Trans.Dev"] for row in outcome.manifest] == [0, 0, 0]
    assert "build_muss" in outcome.manifest[0]["why_null"]["Con.Gap"]
    with pytest.raises(Refused, match="needs more, or smaller, sources"):
        build("draw_test_set", dataset.folder, tmp_path / "none", "Draw Test Set.max_share=0.1")


def test_the_narrative_benchmark_judges_logic_and_holds_a_video_with_no_cut_to_the_worst(
    dataset, tmp_path, monkeypatch
):
    videos = {"cut": shots([10, 12]), "uncut": pan(1, 22)}
    for method, frames in videos.items():
        write_frames(tmp_path / f"{method}.mp4", frames)
    lines = [f'1,{method},{method}.mp4,"A hill, at dawn. | A dale.",10' for method in videos]
    (tmp_path / "cases.csv").write_text("\n".join(["id,method,video,Shot prompts,cuts", *lines]))
    marks = {"reason": "scripted", "scene": 5, "casting": 4, "action": 3, "space": 2}
    with scripted_server(lambda body: marks) as server:
        monkeypatch.setenv("SHOTWRIGHT_ENDPOINT_LOCAL_URL", server.url)
        graph, film = with_a_judge("bench_muss", tmp_path / "graph.json"), f"Load Cases.real_film={dataset.folder}"
        outcome = build(graph, tmp_path / "cases.csv", tmp_path / "out", film)
    cut, uncut = outcome.manifest
    assert [cut["scores"][key] for key in catalogue.JUDGED_LOGIC] == [1, 0.75, 0.5, 0.25]
    assert (cut["found_cuts"], uncut["scores"]["Trans.Dev"], uncut["scores"]["Act.Logic"]) == ([10], 24, None)
    assert column(outcome, "Act.Logic")["methods"]["uncut"] | {"low": 0, "high": 0} == {
        "score": 0,
        "low": 0,
        "high": 0,
        "missing": 1,
        "rank": 2,
    }
    assert column(outcome, "Con.Gap")["methods"]["cut"]["score"] == 1  # pans over still pictures
    (request,) = server.requests
    assert form_of(request.body) == "StoryMarks" and "Shot 1: A hill, at dawn.\nShot 2: A dale." in prompt_of(
        request.body
    )
    assert set(cut["scores"]) | set(GOKU_KEYS) == set(catalogue.METRICS)
    assert (total(outcome, "frames_decoded"), total(outcome, "videos_embedded")) == (44, 4)


def test_an_editor_is_run_and_ranked_and_what_it_cannot_do_counts_against_it(first, store, tmp_path):
    cases = write_cases(tmp_path / "in", ["short"])
    entries = rows(cases.parent, "cases")
    entries[0]["instruction"] = "Add a hat to the ball."
    outcome = build("bench_editor", write_list(cases, entries), tmp_path / "out", cache=store)
    (edited,) = [row for row in outcome.manifest if row["method"] == "shotwright"]
    assert edited["scores"]["camera_motion"] > 0.8 and edited["made_by"]["camera"].startswith("shotwright/")
    assert [(row["method"], row["node"], row["status"]) for row in outcome.dropped] == [
        ("shotwright", "Instruction", "skipped")
    ]
    assert {row["method"]: row["failed"] for row in outcome.summary["leaderboard"][0]["methods"]} == {
        "shotwright": 1,
        "short": 0,
    }
    again = build(outcome.folder / "benchmark.json", cases, tmp_path / "again", cache=store)
    assert again.summary["reproduction"]["same"]


def test_tables_that_a_graph_no_longer_makes_leave_the_folder(first, store, tmp_path):
    graph = json.loads((open_path := first.folder / "run.json").read_bytes())
    assert build(open_path, first.folder, tmp_path / "out", cache=store).summary
    (board,) = [id for id, node in graph["graph"].items() if node["class_type"] == "ShotwrightLeaderboard"]
    graph["graph"][str(int(board) + 1)]["inputs"]["items"] = graph["graph"].pop(board)["inputs"]["cases"]
    assert not build(save(tmp_path / "graph.json", graph), first.folder, tmp_path / "out", cache=store).summary
    assert not any(tmp_path.glob("out/leaderboard.*")) and not (tmp_path / "out/summary.json").exists()


@pytest.mark.parametrize(
    ("benchmark", "text", "message"),
    [
        ("goku", "id,instruction,source_video\n1,Remove it.,a.mp4", "has an edited_video"),
        ("goku", "id,video\n1,a.mp4", "line 2: instruction: Field required"),
        ("goku", "id,instruction,source_video,edited_video\n1,Hmm.,a.mp4,b.mp4", "does not show its task"),
        ("muss", "id,video\n1,a.mp4\n1,b.mp4", 'listed twice for the method "list"'),
        ("muss", "id,video,cuts\n1,a.mp4,30 20", "cuts must rise"),
        ("muss", "id,video,cuts\n1,a.mp4,1.5", "line 2: cuts"),
        ("muss", "id,video,cuts,shot_prompts\n1,a.mp4,10 20,a|b", "one fewer"),
        ("muss", 'id,video,cuts\n1,a.mp4,"1,200"', "one cut or two"),
        ("muss", "id,method,video\n1,m,a.mp4\nTotal,,", '"Total" has no method'),
        ("muss", "video\na.mp4", 'a column called "id"'),
    ],
)
def test_a_list_that_leaves_a_case_in_doubt_is_refused(tmp_path, benchmark, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(Refused, match=message):
        list_entries([tmp_path / "list.csv"], benchmark)


@pytest.mark.parametrize("cuts", ["10 20", '"10, 20"', "10|20", '"[10, 20]"', "10;20"])
def test_a_cell_may_hold_its_list_in_any_usual_way(tmp_path, cuts):
    (tmp_path / "list.csv").write_text(f'id,video,fps,cuts,shot_prompts\n7,a.mp4,"23,976",{cuts},"[night] a, b\nc\nd"')
    (entry,) = list_entries([tmp_path / "list.csv"], "muss")
    assert (entry.id, entry.fps, entry.cuts, entry.shot_prompts) == ("7", 23.976, (10, 20), ("[night] a, b", "c", "d"))
