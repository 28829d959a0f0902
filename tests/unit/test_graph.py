import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import ROOT, api_graph, build, save
from shotwright.bundled import bundled_graphs
from shotwright.errors import Refused
from shotwright.graph.declare import Kind
from shotwright.graph.plan import Plan, find_sinks
from shotwright.graph.reader import open_workflow, read_workflow
from shotwright.graph.reference import node_reference
from shotwright.graph.registry import all_nodes
from shotwright.graph.settings import Host


def editor_file(name="curate_clips"):
    return json.loads(bundled_graphs()[name].read_text())


def node_in(file, name):
    return next(node for node in file["nodes"] if node["type"] == f"Shotwright{name}")


def steps_of(data):
    (sink,) = find_sinks(read_workflow(data, "test"))
    return {step.title: step.values for step in Plan(sink, "large").steps}


def test_every_kind_of_node_exists_and_the_reference_is_current():
    nodes = all_nodes().values()
    assert {node.kind for node in nodes} == set(Kind)
    assert {title for node in nodes for title in node.after} <= {node.title for node in nodes}
    assert (ROOT / "docs/nodes.md").read_text(encoding="utf-8") == node_reference()


@pytest.mark.parametrize("name", bundled_graphs())
def test_a_bundled_graph_holds_every_widget_and_reads_the_same_in_every_format(name):
    file = editor_file(name)
    for node in file["nodes"]:
        if declared := all_nodes().get(node["type"]):
            assert len(node["widgets_values"]) == len(declared.widgets)
    prompt = open_workflow(name).as_prompt()
    fields = "id", "origin_id", "origin_slot", "target_id", "target_slot", "type"
    version_1 = file | {"version": 1, "links": [dict(zip(fields, link, strict=True)) for link in file["links"]]}
    read = steps_of if name != "goku_edit" else lambda data: read_workflow(data, name).nodes  # it needs a checkpoint
    assert read(file) == read(prompt) == read({"prompt": prompt}) == read(version_1)


def test_a_bypassed_node_is_passed_through_and_a_muted_one_breaks_the_link():
    file = editor_file()
    node_in(file, "FilterMotion")["mode"] = node_in(file, "FilterSharpness")["mode"] = 4
    assert set(steps_of(editor_file())) - set(steps_of(file)) == {"Filter Motion", "Filter Sharpness"}
    node_in(file, "FilterMotion")["mode"] = 2
    with pytest.raises(Refused, match=r'Filter Text.*needs a link of CLIPS on "clips"'):
        steps_of(file)


@pytest.mark.parametrize("primitive", ["PrimitiveNode", "PrimitiveFloat"])
def test_a_primitive_feeds_a_widget_through_a_reroute(primitive):
    file = editor_file()
    trim = node_in(file, "TrimClips")
    trim["inputs"].append({"name": "min_seconds", "type": "FLOAT", "widget": {"name": "min_seconds"}, "link": 91})
    file["nodes"].append({"id": 80, "type": primitive, "widgets_values": [1.25, "fixed"]})
    file["nodes"].append({"id": 81, "type": "Reroute", "inputs": [{"name": "", "type": "*", "link": 90}]})
    file["links"] += [[90, 80, 0, 81, 0, "FLOAT"], [91, 81, 0, trim["id"], 1, "FLOAT"]]
    assert steps_of(file)["Trim Clips"] == {"min_seconds": 1.25, "max_seconds": 10, "long_clips": "split"}


def test_widget_values_by_position_and_by_name():
    file = editor_file()
    node_in(file, "Settings")["widgets_values"] = [7, "fixed", "small"]
    node_in(file, "TrimClips")["widgets_values"] = [1]  # saved before a later widget existed
    node_in(file, "FilterSize")["widgets_values_named"] = {"min_short_side": 99}
    steps = steps_of(file)
    assert (steps["Load Videos"]["settings"].seed, steps["Load Videos"]["settings"].profile) == (7, "small")
    assert steps["Trim Clips"] == {"min_seconds": 1, "max_seconds": 10, "long_clips": "split"}
    assert steps["Filter Size"] == {"min_short_side": 99}


SELF = [{"id": 1, "type": "s"}, {"id": 2, "type": "s"}]
DOUBLING = [{"id": "s" * n, "nodes": [node | {"type": "s" * (n + 1)} for node in SELF]} for n in range(1, 40)]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (api_graph("LoadVideos", "TrimClips", "Export"), "needs a link of CLIPS.*but has SOURCES"),
        (api_graph("LoadVideos", "SplitShots", "RemoveObject", "Export"), "Track Masks, and that after Find Objects"),
        (api_graph("LoadVideos", "SplitShots"), "no Export node"),
        (api_graph("LoadVideos", "SplitShots", ("Export", {"items": ["9", 0]})), "node 9; there is none"),
        (api_graph("LoadVideos", "SplitShots", ("TrimClips", {"min_seconds": 11}), "Export"), "above max_seconds"),
        ({"nodes": SELF, "definitions": {"subgraphs": [{"id": "s", "nodes": SELF[:1]}]}}, "subgraphs round it"),
        ({"nodes": SELF, "definitions": {"subgraphs": DOUBLING}}, "nodes; the limit is 5,000"),
        ([1, 2], "not a ComfyUI workflow"),
    ],
)
def test_a_wrong_graph_is_refused(graph, message):
    with pytest.raises(Refused, match=message):
        steps_of(graph)


@pytest.mark.parametrize("folder", ["", "..", "a/../..", "/tmp/x", "C:\\x", "C:x", "..\\x", "\\\\host\\share", ".. "])
def test_a_graph_cannot_write_outside_the_output_folder(folder):
    with pytest.raises(Refused, match="may only name a folder inside"):
        Host().output_folder(folder)


def test_groups_split_where_models_would_not_fit_together():
    plan = Plan(*find_sinks(open_workflow("build_goku")))
    assert [len(phase) for phase in plan.phases(8)] == [1, 1, 1]
    openers = [[group[0].title for group in phase] for phase in plan.phases(2)]
    assert openers == [["Split Shots"], ["Drop Duplicates", "Find Objects"], ["Export"]]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 20) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def test_corrupted_graph_is_read_or_refused_and_never_crashes():
    outcomes = Counter()

    @settings(max_examples=400)
    @given(st.data(), st.booleans())
    def check_graph(data, as_api):
        graph = holder = open_workflow("curate_clips").as_prompt() if as_api else editor_file()
        while True:
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 4))):
                break
            holder = holder[key]
        holder[key] = data.draw(JUNK)
        try:
            *_, export_values = steps_of(graph).values()
        except Refused as error:
            outcomes["refused"] += 1
            assert len(str(error).split()) > 3
        else:
            outcomes["read"] += 1
            assert isinstance(export_values["folder"], str)

    check_graph()
    assert min(outcomes[name] for name in ("read", "refused")) >= 40


def merges(count, inlets):
    """Each takes the one before it directly, and if `inlets` is 2, also by way of Verify Edits."""
    graph = api_graph("LoadVideos", "SplitShots", "FindObjects", "TrackMasks", "RemoveObject")
    last = "5"
    for number in range(count):
        graph[f"v{number}"] = {"class_type": "ShotwrightVerifyEdits", "inputs": {"edits": [last, 0]}}
        links = {"edits": [last, 0], "edits_2": [f"v{number}", 0]}
        graph[last := f"m{number}"] = {
            "class_type": "ShotwrightMergeEdits",
            "inputs": dict(list(links.items())[:inlets]),
        }
    return graph | {"end": {"class_type": "ShotwrightExport", "inputs": {"items": [last, 0]}}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: " " * (64 * 2**20 + 1), "bytes; the limit is"),
        (lambda: "[" * 100 + "]" * 100, "more than 64 deep"),
        (lambda: "[" * 100_000, "more than 64 deep"),
        (lambda: json.dumps(merges(2600, 1)), "nodes; the limit is 5,000"),
        (lambda: json.dumps(merges(300, 1)), "nodes in a row leading to it; the limit is 200"),
        (lambda: json.dumps(merges(40, 2)), "routes leading to it; the limit is 1,000"),
    ],
)
def test_a_graph_past_a_limit_is_refused(tmp_path, content, message):
    (tmp_path / "graph.json").write_text(content())
    with pytest.raises(Refused, match=message):
        find_sinks(open_workflow(tmp_path / "graph.json"))


def test_the_longest_graph_allowed_runs(videos, tmp_path):
    graph = api_graph("LoadVideos", "SplitShots", *["LimitSize"] * 197, "Export")
    assert len(build(save(tmp_path / "graph.json", graph), videos, tmp_path / "out").manifest) == 4


def test_ids_that_were_written_as_floats_still_link():
    file = editor_file()
    assert steps_of(json.loads(json.dumps(file), parse_int=float) | {"links": file["links"]}) == steps_of(file)


@pytest.mark.parametrize("path", sorted((ROOT / "tests/fixtures").glob("*-?.?.?.json")), ids=lambda path: path.stem)
def test_a_graph_of_an_earlier_release_keeps_its_values(path):
    steps = steps_of(json.loads(path.read_bytes()))
    assert steps["Split Shots"] == {"detector": "fast", "weights": ""}
    assert (steps["Filter Motion"]["max_motion"], steps["Drop Duplicates"]["max_similarity"]) == (150, 0.95)
    if "Encode Clips" in steps:
        assert steps["Encode Clips"] == {"crf": 18, "audio": True, "constant_rate": True}
    else:
        assert (steps["Verify Edits"]["max_fill_seam"], steps["Verify Edits"]["drop"]) == (1.2, True)
