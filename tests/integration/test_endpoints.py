"""The vision-language and judge roles through a scripted server."""

import base64
import json
import logging
import socket
import time
import traceback
from contextlib import ExitStack
from email.utils import formatdate
from threading import Barrier

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from endpoint_examples import IMAGE, KEY, KEY_VARIABLE, URL_VARIABLE, Rating, connect
from helpers import api_graph, assert_did_no_work, build, by_title, rows, run_record, save, scenery
from scripted_server import CutOff, Fault, Line, completion, form_of, images_of, in_turn, prompt_of, scripted_server
from shotwright.errors import Refused, Stopped
from shotwright.graph.registry import all_nodes
from shotwright.models import endpoint_client
from shotwright.models.chat import Chat, Completion
from shotwright.models.endpoint import PROBE_PROMPT
from shotwright.models.endpoint_settings import Access, Endpoint
from shotwright.models.roles import Judge, VisionLanguageModel
from shotwright.tally import tally

GOOD = '{"score": 4}'


def rate(**options):
    return connect(**options).answer([IMAGE], "Rate it.", Rating)


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(endpoint_client, "pause", (seconds := []).append)
    return seconds


@pytest.fixture
def serve(monkeypatch, waits):
    with ExitStack() as servers:

        def start(*replies):
            server = servers.enter_context(scripted_server(replies[0] if callable(replies[0]) else in_turn(*replies)))
            monkeypatch.setenv(URL_VARIABLE, server.url)
            monkeypatch.setenv(KEY_VARIABLE, KEY)
            return server

        yield start


def test_pictures_prompt_and_schema_reach_the_server(serve):
    server, before = serve(GOOD), tally.copy()
    assert connect().answer([IMAGE, scenery(1, 2048, 1000)], "Rate it.", Rating) == Rating(score=4)
    ((path, headers, body),) = (vars(request).values() for request in server.requests)
    assert (path, headers["authorization"], body["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "m")
    assert (form_of(body), body["temperature"]) == ("Rating", 0)
    assert body["response_format"]["json_schema"]["schema"] == Rating.model_json_schema()
    assert prompt_of(body).startswith("Rate it.") and '"maximum": 5' in prompt_of(body)
    small, large = images_of(body)
    assert np.abs(small - IMAGE.astype(int)).mean() < 3 and large.shape == (500, 1024, 3)
    before["loading_ms"] = tally["loading_ms"]  # which is 0 only if an earlier test has imported the client
    assert tally - before == {"prompt_tokens": 100, "reply_tokens": 20}
    rate(plain_requests=True)
    assert set(server.requests[1].body) == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure {{thing}}:\n```json\n{GOOD}\n```\nAnything else?",
        f'<think>Perhaps {{"score": 1</think>{GOOD}',
        f'Is it {{"score": 1}}? No.\n</think>\n{GOOD}',
        CutOff(GOOD + " \n" * 1000),
    ],
)
def test_an_object_is_found_in_its_wrapping(serve, reply):
    server = serve(reply)
    assert (rate().score, len(server.requests)) == (4, 1)


@pytest.mark.parametrize(
    ("reply", "complaint", "max_tokens"),
    [
        ('{"score": 9}', "score: Input should be less than or equal to 5", 1024),
        ("Four.", "not valid JSON", 1024),
        ('{"a": oops, "b": {"score": 1}}', "not valid JSON", 1024),
        ('{"a":' * 5000, "not valid JSON", 1024),
        (CutOff('{"a": {"score": 1}, "b'), "cut off", 4096),
        (CutOff('<think>Perhaps {"score": 1}'), "cut off", 4096),
        (CutOff(None), "cut off", 4096),
        (CutOff('{"score":' + "\n" * 5000), "cut off", 1024),
    ],
    ids=range(8),
)
def test_the_model_is_told_what_was_wrong(serve, reply, complaint, max_tokens):
    server = serve(reply, GOOD)
    assert rate().score == 4
    body = server.requests[1].body
    assert [message["role"] for message in body["messages"]] == ["user", "assistant", "user"]
    assert complaint in body["messages"][2]["content"]
    assert 0 < len(body["messages"][1]["content"]) <= 2000 and body["max_tokens"] == max_tokens


def test_three_bad_replies_fail_the_item(serve):
    server = serve("No.")
    with pytest.raises(ValueError, match="no usable Rating in 3 tries"):
        rate()
    assert len(server.requests) == 3


@pytest.mark.parametrize("start", ["<think>Hm", "A hi"])
def test_a_caption_gets_more_room_if_thinking_took_it(serve, start):
    server = serve(CutOff(start), "<think>Hm.</think> A hill.")
    assert connect().ask([IMAGE], "What?", 48) == "A hill."
    assert [request.body["max_tokens"] for request in server.requests] == [48, 4144]
    serve(CutOff(rambling := "A hill" + " and a dale" * 20), "Never asked for.")
    assert connect().ask([IMAGE], "What?", 48) == rambling


class Remark(BaseModel):
    words: list[str]


class Parrot(Chat):
    def __init__(self, text):
        self.text = text

    def complete(self, *_):
        return Completion(self.text, False)


AWKWARD = st.lists(st.sampled_from(["{", "}", '"', "\\", ":", "```", "\n", "é", "<think>", "a"])).map("".join)


@given(st.lists(AWKWARD), st.sampled_from(["{}", "```json\n{}\n```", "Here: {} Done.", "<think>{{</think>{}"]))
def test_whatever_a_reply_says_is_read_back(words, wrapping):
    remark = Remark(words=words)
    assert Parrot(wrapping.format(remark.model_dump_json())).answer([], "Speak.", Remark) == remark


@given(AWKWARD | st.text())
def test_any_other_reply_is_given_up_on(text):
    with pytest.raises(ValueError, match="no usable Remark"):
        Parrot(text).answer([], "Speak.", Remark)


def test_a_busy_server_is_waited_for(serve, waits):
    hints = ["30", formatdate(time.time() + 100, usegmt=True), "9999", "soon"]
    serve(Fault(500), Line.DROPPED, Line.BROKEN, *(Fault(429, headers={"Retry-After": h}) for h in hints[:3]), GOOD)
    assert rate(retries=6).score == 4
    assert all(
        low <= wait <= high
        for wait, low, high in zip(waits, (1.5, 3, 6, 30, 40, 120), (2, 4, 8, 30, 100, 120), strict=True)
    )
    serve(Fault(503, headers={"Retry-After": hints[3]}), GOOD)
    assert rate().score == 4 and waits[-1] <= 2


@pytest.mark.parametrize(
    ("fault", "reason", "requests"),
    [
        (Fault(429), "HTTP 429", 2),
        (Fault(500), "HTTP 500", 2),
        (Fault(400, "unsafe picture"), "unsafe picture", 1),
        (Line.SILENT, "no reply in 0.5 seconds", 2),
        (Line.DRIPPING, "no reply in 0.5 seconds", 2),
        (b" " * 5_000_000, "without end", 2),
        (b'{"choices": []}', "not a chat completion", 1),
    ],
    ids=range(7),
)
def test_a_fault_with_one_item_fails_only_that(serve, fault, reason, requests):
    server = serve(lambda body: "Grey." if prompt_of(body) == PROBE_PROMPT else fault)
    with pytest.raises(ValueError, match=reason):
        rate(retries=1, timeout_seconds=0.5 if isinstance(fault, Line) else 60)
    assert sum(prompt_of(request.body) != PROBE_PROMPT for request in server.requests) == requests


@pytest.mark.parametrize(
    ("fault", "advice", "requests"),
    [
        (Fault(401, f"Bad key {KEY[:6]}***{KEY[-4:]}"), KEY_VARIABLE, 1),
        (Fault(404, f"no model for {KEY}"), 'has no model "m"', 1),
        (Fault(429, f"{KEY[:14]}... is spent", code="insufficient_quota"), "credit", 1),
        (Fault(400, f"{'x ' * 140}'{KEY}' is not valid"), "trivial request", 2),
        (Fault(403, KEY.replace("/", "%2F"), {"X-Echo": KEY}), "trivial request", 2),
        (Fault(502, KEY), "HTTP 502", 7),
        (f"<html>{KEY}</html>".encode(), "not a chat completion", 2),
    ],
)
def test_a_fault_with_every_item_stops_the_run_and_shows_no_key(serve, caplog, fault, advice, requests):
    caplog.set_level(logging.DEBUG)
    server = serve(fault)
    with pytest.raises(Stopped, match=advice) as stop:
        rate()
    shown = "".join(traceback.format_exception(stop.value)) + caplog.text + repr(Access.of(Endpoint("local", "m")))
    assert KEY[:6] not in shown and KEY[-4:] not in shown and stop.value.__context__ is None
    assert len(server.requests) == requests


def test_a_server_that_is_down_stops_the_run(monkeypatch, waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv(URL_VARIABLE, f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        with pytest.raises(Stopped, match=URL_VARIABLE):
            rate(retries=0, timeout_seconds=5)


@pytest.mark.parametrize("status", [302, 307, 308])
def test_a_redirect_is_not_followed(serve, status):
    elsewhere = serve(GOOD)
    serve(Fault(status, headers={"Location": f"{elsewhere.url}/chat/completions"}))
    with pytest.raises(Stopped, match="redirects"):
        rate()
    assert not elsewhere.requests


def test_what_was_set_for_openai_goes_to_nobody_else(serve, monkeypatch):
    elsewhere, server = serve(GOOD), serve(GOOD)
    monkeypatch.delenv(KEY_VARIABLE)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private\nX-Team: private")
    for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, elsewhere.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    rate()
    assert "authorization" not in server.requests[0].headers
    assert "private" not in repr(server.requests) and not elsewhere.requests


def test_a_login_in_the_address_is_sent_but_never_shown(serve, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    token = base64.b64encode(b"me:p@ssw0rd").decode()
    server = serve(Fault(400, f"me:p@ssw0rd, or {token}"))
    monkeypatch.delenv(KEY_VARIABLE)
    monkeypatch.setenv(URL_VARIABLE, server.url.replace("//", "//me:p%40ssw0rd@"))
    with pytest.raises(Stopped) as stop:
        rate()
    assert server.requests[0].headers["authorization"] == f"Basic {token}"
    assert not any(secret in f"{stop.value}{caplog.text}" for secret in ("ssw0rd", token))


def test_the_cap_counts_thinking_and_outlasts_a_release(serve):
    thoughtful = completion(GOOD)
    thoughtful["usage"]["total_tokens"] = 200
    server, model = serve(json.dumps(thoughtful).encode()), connect(token_cap=400)
    for _ in range(2):
        model.ask([IMAGE], "What?", 48)
        model.release()
    with pytest.raises(Stopped, match="used 400 tokens"):
        model.ask([IMAGE], "What?", 48)
    assert len(server.requests) == 2
    serve(json.dumps(thoughtful | {"usage": None}).encode())
    assert rate().score == 4
    with pytest.raises(Stopped, match="no token counts"):
        rate(token_cap=400)


def test_the_node_fills_one_role_or_both(serve):
    serve(GOOD)
    use = all_nodes()["ShotwrightUseEndpoint"].function
    assert [(c.role, c.like.at_once) for c in use(model="m", at_once=8).choices] == [
        (VisionLanguageModel, 8),
        (Judge, 8),
    ]
    assert [choice.role for choice in use(model="m", judge=False).choices] == [VisionLanguageModel]


@pytest.fixture
def caption(videos, tmp_path):
    chain = ("UseEndpoint", {"model": "m", "at_once": 1}), "LoadVideos", "SplitShots", "CaptionClips", "Export"
    graph = save(tmp_path / "graph.json", api_graph(*chain))
    return lambda *widgets: build(graph, videos, tmp_path / "out", *(f"Use Endpoint.{widget}" for widget in widgets))


def test_a_builds_requests_overlap_and_each_reply_goes_to_its_clip(serve, caption, tmp_path):
    def describe(body):
        return f"A picture of brightness {images_of(body)[0].mean():.3f}."

    serve(describe)
    one_by_one = [row["caption"] for row in caption().manifest]
    together = Barrier(len(one_by_one), timeout=30)  # no reply until every clip's request has come
    server = serve(lambda body: (together.wait(), describe(body))[1])
    assert [row["caption"] for row in caption("at_once=4", "model=other").manifest] == one_by_one
    assert len(set(one_by_one)) == 4
    run = run_record(tmp_path / "out")
    assert by_title(run)["Caption Clips"].items() >= {"prompt_tokens": 400, "reply_tokens": 80}.items()
    assert [(model["name"], model["loads"]) for model in run["models"]] == [("other at local", 1)]
    assert_did_no_work(caption("at_once=4", "model=other").run)
    assert len(server.requests) == 4


def test_a_cap_stops_overlapping_requests_and_keeps_their_replies(serve, caption):
    together = Barrier(2, timeout=30)
    first = serve(lambda body: (together.wait(), "A hill.")[1])
    with pytest.raises(Stopped, match="token_cap"):
        caption("at_once=2", "token_cap=100")
    second = serve("A dale.")
    assert [row["caption"] for row in caption("at_once=2").manifest] == ["A hill."] * 2 + ["A dale."] * 2
    assert (len(first.requests), len(second.requests)) == (2, 2)


def test_a_capped_run_resumes_at_another_address_and_writes_no_key(serve, caption, tmp_path):
    first = serve(f"A hill named {KEY}.")
    with pytest.raises(Stopped, match="token_cap"):
        caption("token_cap=300")
    second = serve(Fault(400, f"Not for {KEY}"), "Grey.", "A dale.")
    assert len(caption("timeout_seconds=60").failed) == 1
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    caption("at_once=2")
    assert [row["caption"] for row in rows(tmp_path / "out")] == ["A hill named [hidden]."] * 3 + ["A dale."]
    assert (len(first.requests), len(second.requests)) == (3, 3)
    assert {row["caption"] for row in caption("model=other").manifest} == {"A dale."}


@pytest.mark.parametrize(
    ("url", "key", "name", "advice"),
    [
        ("", "", "local", f"Set the environment variable {URL_VARIABLE}"),
        ("localhost:8000/hush", "", "local", "http:// or https://"),
        ("http://localhost/v1?key=hush", "", "local", "http:// or https://"),
        ("http://localhost:hush/v1", "", "local", "http:// or https://"),
        ("http://localhost/v1", "hush\nhush", "local", "no key has"),
        ("http://me:hush@localhost/v1", "hush", "local", "Only one"),
        ("http://localhost/v1", "", "http://localhost/hush", "letters, digits"),
    ],
)
def test_an_endpoint_that_is_not_set_up_is_refused(caption, monkeypatch, tmp_path, url, key, name, advice):
    monkeypatch.setenv(URL_VARIABLE, url)
    monkeypatch.setenv(KEY_VARIABLE, key)
    with pytest.raises(Refused, match=advice) as refusal:
        caption(f"name={name}")
    assert "hush" not in str(refusal.value) and not (tmp_path / "out").exists()
