"""Real graphs in a ComfyUI whose environment also has numba and opencv-contrib, as .ci/run-oldest builds it."""

import shutil

import pytest

from comfy_server import node, succeeded
from helpers import rows
from shotwright.demo import SETTINGS


def run_template(comfy, browser, name, widgets):
    """Open a template in the editor, set `widgets` by node type, and queue it. Return the manifest."""
    page = browser.new_page()
    page.set_default_timeout(300_000)
    page.goto(comfy.url)
    page.wait_for_function("window.app?.vueAppReady && window.app.graph")
    with page.expect_response("**/prompt") as response:
        page.evaluate(
            """async ([name, widgets]) => {
                await app.loadGraphData(await (await fetch(`/api/workflow_templates/shotwright/${name}.json`)).json());
                for (const node of app.graph.nodes) {
                    for (const [widget, value] of Object.entries(widgets[node.type] ?? {})) {
                        node.widgets.find(({ name }) => name === widget).value = value;
                    }
                }
                await app.queuePrompt(0);
            }""",
            [name, widgets],
        )
    queued = response.value.json()
    page.close()  # software rendering would compete with the run for CPU
    succeeded(comfy.wait(queued))
    assert not [row for row in rows(comfy.base / "output" / name, "dropped") if row["status"] == "failed"]
    return rows(comfy.base / "output" / name)


@pytest.mark.parametrize("clip", ["short", pytest.param("car-roundabout.mp4", marks=pytest.mark.slow)])
def test_build_goku_template_keeps_remove_and_add_pairs(comfy, browser, demo_list, request, clip):
    if clip == "short":
        shutil.copytree(demo_list.parent, comfy.base / "input/demo")
        widgets = SETTINGS | {"ShotwrightLoadVideos": {"path": "demo/list.csv"}}
    else:
        shutil.copy(request.getfixturevalue("footage_folder") / "objects" / clip, comfy.base / "input")
        widgets = {"ShotwrightLoadVideos": {"path": clip}}
    manifest = run_template(comfy, browser, "build_goku", widgets | {"ShotwrightExport": {"prune": True}})
    assert {row["task"] for row in manifest} >= {"remove", "add"}
    assert succeeded(comfy.run({"1": node("UseNumbaAndContrib")}))["1"]["sum"] == [8 * 8 * 3]
