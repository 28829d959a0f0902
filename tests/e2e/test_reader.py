"""The reader of editor files, held against the real editor."""

import hashlib
import json
import subprocess
import sys
from collections import Counter
from functools import cache
from zipfile import ZipFile

import pytest

from shotwright.graph.editor import EDITOR_ONLY
from shotwright.graph.reader import read_workflow

TEMPLATES = "comfyui-workflow-templates-json==0.1.27"


@pytest.fixture(scope="module")
def editor(comfy, browser):
    """Says what the editor would queue for a file, and which nodes its ComfyUI has."""
    page = browser.new_page()
    page.goto(comfy.url)
    page.wait_for_function("window.app?.vueAppReady && window.app.graph", timeout=180_000)
    queue = "async file => (await app.loadGraphData(file), JSON.stringify((await app.graphToPrompt()).output))"
    yield (lambda file: json.loads(page.evaluate(queue, file))), comfy.call("/object_info")
    page.close()


def without_ids(prompt):
    """Each node as a hash of its type, its values and all that feeds it. The editor renumbers ids that clash."""

    @cache
    def digest(id):
        inputs = {name: [digest(v[0]), v[1]] if isinstance(v, list) else v for name, v in prompt[id]["inputs"].items()}
        plain = json.loads(json.dumps(inputs), parse_int=float)  # to the editor, 1.0 is 1
        return hashlib.sha256(json.dumps([prompt[id]["class_type"], plain], sort_keys=True).encode()).hexdigest()

    return Counter((node["class_type"], digest(id)) for id, node in prompt.items())


def agrees(file, editor):
    queued, types = editor
    return without_ids(read_workflow(file, "file", lambda: types).as_prompt()) == without_ids(queued(file))


def node(id, type, values=(), mode=0, outputs=(), **links):
    inputs = [{"name": name, "type": kind, "link": link} for name, (kind, link) in links.items()]
    inputs = [slot | ({"widget": {"name": slot["name"]}} if slot["type"] == "FLOAT" else {}) for slot in inputs]
    own = {"pos": [0, 0], "size": [200, 100], "flags": {}, "order": id, "mode": mode, "properties": {}}
    slots = {"inputs": inputs, "outputs": [{"name": kind, "type": kind, "links": []} for kind in outputs]}
    return {"id": id, "type": type, "widgets_values": list(values), **own, **slots}


def graph(nodes, links, **more):
    fields = "id", "origin_id", "origin_slot", "target_id", "target_slot", "type"
    state = {"lastGroupId": 0, "lastNodeId": 20, "lastLinkId": 20, "lastRerouteId": 0}
    links = [dict(zip(fields, link, strict=True)) for link in links]
    return {"version": 1, "revision": 0, "state": state, "nodes": nodes, "links": links, "groups": [], **more}


def version_1(shown=(), mode=0):
    """Trim Clips in a subgraph whose node shows min_seconds, between nodes of which one has the inner one's id."""
    id = "0b5e1c52-7d0a-4c0e-9a53-6f3a1d2c4b10"

    def side(number, name, kind, link):
        return {"id": f"{id[:-1]}{number}", "name": name, "type": kind, "linkIds": [link]}

    inner = graph(
        [
            node(
                2,
                "ShotwrightTrimClips",
                [4, 9, "drop"],
                outputs=["CLIPS"],
                clips=("CLIPS", 4),
                min_seconds=("FLOAT", 5),
            )
        ],
        [[4, -10, 0, 2, 0, "CLIPS"], [5, -10, 1, 2, 1, "FLOAT"], [6, 2, 0, -20, 0, "CLIPS"]],
        id=id,
        name="Trimming",
        inputNode={"id": -10, "bounding": [0, 0, 100, 60]},
        outputNode={"id": -20, "bounding": [400, 0, 100, 60]},
        inputs=[side(1, "clips", "CLIPS", 4), side(2, "min_seconds", "FLOAT", 5)],
        outputs=[side(3, "clips", "CLIPS", 6)],
    )
    nodes = [
        node(1, "ShotwrightLoadVideos", ["", 0], outputs=["SOURCES"], settings=("SHOTWRIGHT_SETTINGS", None)),
        node(2, "ShotwrightSplitShots", ["fast", ""], outputs=["CLIPS"], sources=("SOURCES", 1)),
        node(3, id, shown, mode, ["CLIPS"], clips=("CLIPS", 2)),
        node(4, "ShotwrightExport", ["out", "none", 0, False], items=("CLIPS", 3)),
    ]
    links = [[1, 1, 0, 2, 0, "SOURCES"], [2, 2, 0, 3, 0, "CLIPS"], [3, 3, 0, 4, 0, "CLIPS"]]
    return graph(nodes, links, definitions={"subgraphs": [inner]})


@pytest.mark.parametrize(("shown", "mode", "seconds"), [([], 0, 4), ([1.5], 0, 1.5), ([], 4, None), ([], 2, None)])
def test_a_version_1_file_with_a_subgraph_is_read_as_the_editor_reads_it(editor, shown, mode, seconds):
    nodes = read_workflow(version_1(shown, mode), "file").nodes
    assert (nodes["3:2"].inputs["min_seconds"] if "3:2" in nodes else None) == seconds
    assert agrees(version_1(shown, mode), editor)


@pytest.mark.slow
def test_every_official_template_that_loads_is_read_as_the_editor_reads_it(editor, tmp_path):
    subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", tmp_path, TEMPLATES], check=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        files = {name: json.loads(wheel.read(name)) for name in wheel.namelist() if name.endswith(".json")}

    def loads(file):
        graphs = [file, *file.get("definitions", {}).get("subgraphs", [])]
        known = {*editor[1], *EDITOR_ONLY, *(graph.get("id") for graph in graphs)}
        return all(node["type"] in known for graph in graphs for node in graph["nodes"])

    files = {name: file for name, file in files.items() if isinstance(file, dict) and "nodes" in file and loads(file)}
    assert len(files) >= 225
    assert [name for name, file in files.items() if not agrees(file, editor)] == []
