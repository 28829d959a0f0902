"""The pack in ComfyUI's real editor: templates, counts, histograms, the gallery and reviewing."""

import json
import re
import shutil
from itertools import combinations

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from comfy_server import node, succeeded
from helpers import ROOT, api_graph, assert_same_manifest, rolling_ball, rows, run_record, write_film, write_frames
from shotwright.bundled import bundled_graphs
from shotwright.demo import SETTINGS
from shotwright.graph.reader import open_workflow, read_workflow
from shotwright.media.decode import read_video
from shotwright.media.encode import read_mask_video

expect.set_options(timeout=60_000)
TEMPLATES = sorted(path.stem for path in (ROOT / "example_workflows").glob("*.json"))
MARKUP = "<img src=x onerror=alert(1)>"
# What this editor asks for and does without, with no pack installed.
USUAL = re.compile(r"Failed to load resource|ComfyApp graph accessed before initialization")


@pytest.fixture(scope="module")
def page(comfy, browser):
    page = browser.new_page(viewport={"width": 1800, "height": 1000})
    page.set_default_timeout(120_000)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on(
        "console", lambda said: said.type == "error" and not USUAL.search(said.text) and page.errors.append(said.text)
    )
    page.on(
        "response", lambda got: got.status >= 400 and "shotwright" in got.url.lower() and page.errors.append(got.url)
    )
    page.goto(comfy.url)
    page.wait_for_function("window.app?.vueAppReady && window.app.graph", timeout=180_000)
    yield page
    page.close()


@pytest.fixture
def editor(page):
    yield page
    errors, page.errors[:] = page.errors[:], []
    assert not errors


@pytest.fixture
def nodes_2(editor):
    """The editor's other way of drawing nodes, as elements of the page. They are taller."""
    switch = "on => app.extensionManager.setting.set('Comfy.VueNodes.Enabled', on)"
    editor.evaluate(switch, True)
    yield editor
    editor.evaluate(switch, False)


def overlapping(boxes):
    return [(a, b) for a, b in combinations(boxes, 2) if all(a[i] < b[i + 2] and b[i] < a[i + 2] for i in (0, 1))]


def open_template(editor, name, **settings):
    """Settings are by the type of a node, without its prefix."""
    script = (
        "async name => app.loadGraphData(await (await fetch(`/api/workflow_templates/shotwright/${name}.json`)).json())"
    )
    editor.evaluate(script, name)
    set_widgets(editor, settings)


def set_widgets(editor, settings):
    editor.evaluate(
        """settings => app.graph.nodes.forEach(node =>
            Object.entries(settings[node.type] ?? settings[node.type.replace("Shotwright", "")] ?? {}).forEach(
                ([name, value]) => node.widgets.find(widget => widget.name === name).setValue(
                    value, {node, canvas: app.canvas})))""",
        settings,
    )


def press_run(comfy, editor):
    with editor.expect_response("**/prompt") as response:
        editor.evaluate("app.queuePrompt(0)")
    return succeeded(comfy.wait(response.value.json()))


def look_at(editor, kind):
    script = (
        "kind => { app.canvas.ds.scale = 1; app.canvas.centerOnNode(app.graph.nodes.find(n => n.type.endsWith(kind))) }"
    )
    editor.evaluate(script, kind)


def counts_on(editor):
    script = (
        "app.graph.nodes.map(n => [n.title, n.badges.map(badge => badge().text).find(text => text?.includes(' in '))])"
    )
    return {title: text for title, text in editor.evaluate(script) if text}


def assert_counts_are_the_runs(editor, folder):
    nodes = run_record(folder)["nodes"]
    assert counts_on(editor) == {
        n["title"]: f"{n['in']} in · {n['out']} kept" + (f" · {n['dropped']} dropped" if n["dropped"] else "")
        for n in nodes
    }


def assert_videos_play(editor):
    script = (
        "(videos => videos.length && videos.every(v => v.videoWidth))([...document.querySelectorAll('.gallery video')])"
    )
    editor.wait_for_function(script)


def assert_editor_agrees(editor, workflow):
    queued = editor.evaluate("async () => (await app.graphToPrompt()).output")
    assert read_workflow(queued, "queued").nodes == workflow.nodes


def saved_by(editor):
    return read_workflow(editor.evaluate("JSON.parse(JSON.stringify(app.graph))"), "saved")


def test_every_graph_is_a_template(comfy):
    assert sorted(comfy.call("/workflow_templates")["shotwright"]) == TEMPLATES
    for name, path in bundled_graphs().items():
        assert (ROOT / f"example_workflows/{name}.json").read_bytes() == path.read_bytes(), "Copy graphs/ there."


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_opens_tidy_and_the_editor_reads_it_as_we_do(editor, name):
    open_template(editor, name)
    assert not editor.evaluate("app.graph.nodes.filter(n => !LiteGraph.registered_node_types[n.type]).map(n => n.type)")
    boxes = editor.evaluate(
        """app.graph.nodes.map(n => [n.pos[0], n.pos[1] - 30, n.pos[0] + n.size[0],
            n.pos[1] + Math.max(n.size[1], n.computeSize()[1])])"""
    )
    assert not overlapping(boxes)
    groups = editor.evaluate("app.graph.groups.map(g => [...g.pos, g.pos[0] + g.size[0], g.pos[1] + g.size[1]])")
    assert all(any(all(g[i] <= box[i] and box[i + 2] <= g[i + 2] for i in (0, 1)) for g in groups) for box in boxes)
    if name in bundled_graphs():
        assert_editor_agrees(editor, open_workflow(name))
        editor.evaluate("app.graph.nodes.filter(n => /Filter/.test(n.type)).forEach(n => n.mode = 4)")
        assert_editor_agrees(editor, saved_by(editor))


@pytest.mark.parametrize("is_stored", [pytest.param(False, marks=pytest.mark.slow), True])
def test_build_goku_gives_the_headless_manifest(comfy, editor, demo_build, demo_list, is_stored):
    shutil.copytree(demo_list.parent, comfy.base / "input/demo", dirs_exist_ok=True)
    if is_stored:
        shutil.copytree(demo_build / ".store", comfy.base / "output/.shotwright-store", dirs_exist_ok=True)
    open_template(editor, "build_goku", **SETTINGS | {"ShotwrightLoadVideos": {"path": "demo/list.csv"}})
    press_run(comfy, editor)

    out = comfy.base / "output/build_goku"
    assert_same_manifest(rows(out), rows(demo_build))
    assert rows(out) and run_record(out)["workflow"] == run_record(demo_build)["workflow"]
    look_at(editor, "Export")
    first = editor.locator(".gallery article").first
    expect(first).to_contain_text(rows(out)[0]["instruction"])
    expect(first.locator("figcaption")).to_contain_text(["before", "after"])
    assert_videos_play(editor)
    expect(editor.locator(".gallery .mask").first).to_be_visible()
    editor.locator(".gallery").get_by_label("masks").uncheck()
    expect(editor.locator(".gallery .mask").first).to_be_hidden()
    assert_counts_are_the_runs(editor, out)
    assert saved_by(editor).as_prompt() == run_record(out)["graph"]  # the panels add nothing to a saved file


def test_items_are_reviewed_in_the_gallery_and_users_words_stay_text(comfy, editor):
    write_film(comfy.base / f"input/review/{MARKUP}.mp4", [30, 12, 40, 36])
    (comfy.base / "input/review/list.jsonl").write_text(json.dumps({"path": f"{MARKUP}.mp4", "caption": MARKUP}))
    chain = ("LoadVideos", {"path": "review/list.jsonl"}), "SplitShots", ("FilterLength", {"min_seconds": 1})
    editor.evaluate("graph => app.loadApiJson(graph, 'graph')", api_graph(*chain, ("Export", {"folder": "review"})))
    press_run(comfy, editor)
    look_at(editor, "FilterLength")
    chart = editor.locator(".histogram")
    expect(chart.locator(".tally")).to_have_text("3 of 4 pass")
    expect(chart.locator(".mark")).to_have_text(["min 1"])
    set_widgets(editor, {"FilterLength": {"min_seconds": 1.4}})
    expect(chart.locator(".tally")).to_have_text("2 of 4 pass")
    set_widgets(editor, {"FilterLength": {"min_seconds": 1}})

    look_at(editor, "Export")
    gallery, cards = editor.locator(".gallery"), editor.locator(".gallery article")
    expect(cards.locator(".words")).to_have_text([MARKUP] * 3)
    assert_videos_play(editor)
    cards.nth(0).get_by_text("Reject").click()
    cards.nth(1).get_by_text("Reword").click()
    editor.keyboard.press("Control+A")
    editor.keyboard.type("A <b>wall</b>.")
    cards.nth(1).get_by_text("Save").click()
    expect(cards.nth(1).locator(".words")).to_have_text("A <b>wall</b>.")
    gallery.locator("select").select_option("at Filter Length")
    expect(cards).to_contain_text(["Filter Length: lasts 0.50 s"])
    cards.get_by_text("Accept").click()
    expect(cards).to_have_class("accept")
    expect(gallery.locator("img, b")).to_have_count(0)

    press_run(comfy, editor)
    made = [(row["frame_count"], row["caption"]) for row in rows(comfy.base / "output/review")]
    assert made == [(12, MARKUP), (40, "A <b>wall</b>."), (36, MARKUP)]
    expect(gallery.locator("option")).to_have_text(["kept (3)", "dropped (1)", "at Export (1)"])
    assert_counts_are_the_runs(editor, comfy.base / "output/review")


def test_counts_move_while_a_graph_runs(comfy, editor):
    write_film(comfy.base / "input/long.mp4", [24] * 60, seed=9)
    open_template(editor, "cut_shots", LoadVideos={"path": "long.mp4"}, Export={"folder": "counted"})
    editor.evaluate(
        """() => { window.seen = new Set(); const node = app.graph.nodes.find(n => n.title === "Encode Clips");
            app.api.addEventListener("shotwright.watch", () => seen.add(node.badges.at(-1)().text)) }"""
    )
    press_run(comfy, editor)
    editor.wait_for_function("[...seen].filter(text => text.includes(' kept')).length > 2")
    assert_counts_are_the_runs(editor, comfy.base / "output/counted")


def test_a_preview_stops_once_it_has_enough(comfy, editor):
    write_film(comfy.base / "input/many.mp4", [10] * 9)
    graph = api_graph(("LoadVideos", {"path": "many.mp4"}), "SplitShots", "EncodeClips")
    editor.evaluate(
        "graph => app.loadApiJson(graph, 'graph')", graph | {"4": node("ShotwrightPreview", items=["3", 0], count=5)}
    )
    press_run(comfy, editor)
    look_at(editor, "Preview")
    expect(editor.locator(".gallery article")).to_have_count(4)
    editor.get_by_title("Next page").click()
    expect(editor.locator(".gallery article")).to_contain_text(["frames 40 to 50"])
    expect(editor.locator(".gallery .buttons")).to_have_count(0)
    assert counts_on(editor)["Encode Clips"] == "9 in · 5 kept"


def test_a_benchmark_shows_its_leaderboard(comfy, editor):
    write_film(comfy.base / "input/late.mp4", [26, 10])
    (comfy.base / "input/ranked.csv").write_text(f"id,method,video,cuts\n1,{MARKUP},late.mp4,21\n1,near,film.mp4,21\n")
    chain = ("LoadCases", {"path": "ranked.csv", "benchmark": "muss"}), "OpenCases", "ScoreCuts", "Leaderboard"
    editor.evaluate("graph => app.loadApiJson(graph, 'graph')", api_graph(*chain, ("Export", {"folder": "ranked"})))
    press_run(comfy, editor)
    look_at(editor, "Export")
    table = editor.locator(".leaderboard")
    expect(table.locator("tr").first.locator("th")).to_have_text(["Cases: 1", "near", MARKUP])
    expect(table.locator("tr").last.locator("td")).to_have_text(["1.000", "5.000"])
    assert_videos_play(editor)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("cut_shots", {}),
        ("curate_clips", {"TrimClips": {"min_seconds": 0.5}, "FilterSize": {"min_short_side": 0}}),
        ("edit_video", {"Instruction": {"text": "zoom in"}}),
    ],
)
def test_a_main_template_runs(comfy, editor, name, settings):
    open_template(editor, name, LoadVideos={"path": "film.mp4"}, **settings)
    press_run(comfy, editor)
    look_at(editor, "Export")
    expect(editor.locator(".gallery option").first).to_have_text(f"kept ({len(rows(comfy.base / 'output' / name))})")
    assert_videos_play(editor)
    assert_counts_are_the_runs(editor, comfy.base / "output" / name)


def test_a_painted_mask_is_followed_and_comfyuis_own_sampler_fills_it(comfy, editor, comfy_models):
    shutil.copytree(comfy_models, comfy.base / "models", dirs_exist_ok=True)
    frames, masks = rolling_ball(9)
    write_frames(comfy.base / "input/ball.mp4", frames)
    PIL.Image.fromarray(np.repeat(masks[0, ..., None] * np.uint8(255), 4, 2)).save(comfy.base / "input/paint.png")
    open_template(editor, "paint_and_sample")
    graph = editor.evaluate("async () => (await app.graphToPrompt()).output")
    changes = {
        "LoadVideo": {"file": "ball.mp4"},
        "ShotwrightFitClips": {"preset": "none"},
        "Painter": {"mask": "paint.png"},
        "UNETLoader": {"unet_name": "vace.safetensors"},
        "VAELoader": {"vae_name": "wan2.1.safetensors"},
        "KSampler": {"steps": 2},
    }
    for id, own in graph.items():
        own["inputs"] |= changes.get(own["class_type"], {})
        if own["class_type"] == "CLIPTextEncode":
            graph[id] = node("NoWords")
    succeeded(comfy.run(graph))

    (row,) = rows(folder := comfy.base / "output/paint_and_sample")
    changed = read_mask_video(folder / row["mask_video"])
    assert changed[masks].mean() > 0.95 and changed.mean() < 0.3 and not (changed[0] & changed[-1]).any()
    (saved,) = comfy.base.glob("output/video/painted*.mp4")
    difference = np.abs(read_video(saved).astype(int) - frames).mean(axis=3)
    assert difference[masks].mean() > 20 and difference[~changed].mean() < 4


def test_in_nodes_2_no_template_has_overlaps(nodes_2):
    edges = "all => all.map(each => each.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])"
    for name in TEMPLATES:
        open_template(nodes_2, name)
        expect(nodes_2.locator(".lg-node")).to_have_count(nodes_2.evaluate("app.graph.nodes.length"))
        assert not overlapping(nodes_2.locator(".lg-node").evaluate_all(edges)), name


def test_in_nodes_2_a_stroke_of_the_brush_marks_the_clip_and_counts_show(comfy, nodes_2):
    write_frames(comfy.base / "input/stroked.mp4", rolling_ball(9)[0])
    settings = {"LoadVideo": {"file": "stroked.mp4"}, "FitClips": {"preset": "none"}, "PutMask": {"follow": False}}
    open_template(nodes_2, "paint_and_sample", **settings)
    nodes_2.evaluate(
        """() => { const find = type => app.graph.nodes.find(node => node.type === type);
            const [put, last] = [find("ShotwrightPutMask"), find("ShotwrightExport")];
            app.graph.nodes.filter(n => n.pos[0] > put.pos[0] && n !== last).forEach(n => app.graph.remove(n));
            last.widgets[0].value = "stroked";
            put.connect(0, last, 0) }"""
    )
    with pytest.raises(AssertionError, match="empty"):
        press_run(comfy, nodes_2)
    look_at(nodes_2, "Painter")
    painter = nodes_2.locator(".lg-node", has_text="Brush")
    expect(painter.locator("img")).to_be_visible()
    paper = painter.locator("canvas").first
    paper.drag_to(paper, source_position={"x": 40, "y": 40})
    press_run(comfy, nodes_2)
    assert len(rows(comfy.base / "output/stroked")) == 1
    expect(nodes_2.locator(".lg-node", has_text="Split Shots")).to_contain_text("1 in · 1 kept")


def test_large_download_waits_for_confirmation(comfy, editor):
    """No clip passes the filter, so the confirmed run downloads nothing."""
    loader = "LoadVideos", {"path": "film.mp4", "settings": ["9", 0]}
    chain = loader, "SplitShots", ("FilterLength", {"min_seconds": 19}), "CaptionShots"
    graph = api_graph(*chain, ("Export", {"folder": "consent"})) | {"9": node("ShotwrightSettings", profile="paper")}
    editor.evaluate("graph => app.loadApiJson(graph, 'graph')", graph)
    for is_confirmed in False, True:
        with editor.expect_event("dialog") as asked:
            editor.evaluate("void app.queuePrompt(0)")
        assert "about 62 GB" in asked.value.message and not (comfy.base / "output/consent").exists()
        if is_confirmed:
            with editor.expect_response("**/prompt") as response:
                asked.value.accept()
            succeeded(comfy.wait(response.value.json()))
        else:
            asked.value.dismiss()
    assert len(rows(comfy.base / "output/consent", "dropped")) == 2
