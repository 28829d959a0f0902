"""Both captioning stages through an endpoint, checked by the real text embedder."""

import json

from endpoint_examples import each_caption, good_reply
from helpers import api_graph, build, by_title, save, write_film
from scripted_server import CutOff, form_of, images_of, prompt_of, scripted_server


def test_both_stages_run_through_an_endpoint_and_a_bad_reply_costs_only_its_sequence(tmp_path, monkeypatch):
    write_film(tmp_path / "films/a.mp4", [20, 20, 20, 20, 20], seed=1)
    write_film(tmp_path / "films/b.mp4", [20, 20], seed=2)
    group = "GroupSequences", {"min_seconds": 0}
    chain = ("UseEndpoint", {"model": "m"}), "LoadVideos", "SplitShots", "CaptionShots", "CheckCaptions", group
    graph = save(tmp_path / "graph.json", api_graph(*chain, ("DirectCaptions", {"window": 3}), "Export"))

    def script(body):
        if form_of(body) is None:
            return "Colours drift past. A whale sings."
        if form_of(body) == "Doubts":
            return {"wrong_sentences": [2, 7]}
        reply = good_reply(prompt_of(body))
        if "keyframes of shots 1 to 2," in prompt_of(body):
            return each_caption(lambda line: {"shot": line["shot"] - 1})(reply)
        reply = each_caption(lambda line: {"caption": f"[B] waits. {line['caption']}"})(reply)
        return CutOff(json.dumps(reply)[:90]) if len(body["messages"]) == 1 else reply

    with scripted_server(script) as server:
        monkeypatch.setenv("SHOTWRIGHT_ENDPOINT_LOCAL_URL", server.url)
        outcome = build(graph, tmp_path / "films", tmp_path / "out")
    (row,), (failed,) = outcome.manifest, outcome.failed
    assert row["caption"].splitlines() == [
        "Shot 1: An elf, in boots, waits. Rain in take 1.",
        *(f"Shot {n}: The elf waits. Rain in take {n}." for n in range(2, 6)),
    ]
    assert {shot["own_caption"] for shot in row["shots"]} == {"Colours drift past."}
    assert row["made_by"]["director"] == "m at local"
    assert failed["source"] == "b.mp4" and "exactly one caption for each of shots 1, 2" in failed["reason"]
    windows = [r.body for r in server.requests if form_of(r.body) == "ShotList" and len(r.body["messages"]) == 1]
    assert sorted(len(images_of(body)) for body in windows) == [2, 3, 4]
    assert by_title(outcome.run)["Caption Shots"]["reply_tokens"] > 0
