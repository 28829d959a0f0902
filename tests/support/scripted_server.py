"""An OpenAI-compatible server on loopback that says what a script tells it to.

with scripted_server(lambda body: '{"score": 4}') as server:
    monkeypatch.setenv("SHOTWRIGHT_ENDPOINT_LOCAL_URL", server.url)
"""

import base64
import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import cv2
import numpy as np

PROMPT_TOKENS, REPLY_TOKENS = 100, 20  # what each reply claims


@dataclass
class Fault:
    status: int
    message: str = "scripted fault"
    headers: dict = field(default_factory=dict)
    code: str | None = None


@dataclass
class CutOff:
    """A reply that ran into the limit on its tokens."""

    text: str | None


class Line(Enum):
    SILENT = "never answers"
    DROPPED = "hangs up"
    BROKEN = "hangs up in the middle of the body"
    DRIPPING = "sends white space without end"


@dataclass
class Request:
    path: str
    headers: dict  # with lower-case names
    body: dict


def prompt_of(body):
    return body["messages"][0]["content"][-1]["text"]


def images_of(body):
    urls = [part["image_url"]["url"] for part in body["messages"][0]["content"][:-1]]
    files = [np.frombuffer(base64.b64decode(url.partition(",")[2]), np.uint8) for url in urls]
    return [cv2.imdecode(file, cv2.IMREAD_COLOR)[..., ::-1] for file in files]


def form_of(body):
    """The name of the pydantic class that was asked for, or None for free text."""
    return body.get("response_format", {}).get("json_schema", {}).get("name")


def in_turn(*replies):
    """A script that gives these replies, and then the last one for ever."""
    left = list(replies)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": REPLY_TOKENS}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        try:
            reply = self.server.script(body)
        except Exception as error:
            self.server.errors.append(error)
            reply = Fault(400, "the script raised an error")
        with suppress(ConnectionError):
            self._act(reply)

    def _act(self, reply):
        match reply:
            case str():
                self._send(json.dumps(completion(reply)).encode())
            case dict():
                self._act(json.dumps(reply))
            case bytes():
                self._send(reply)
            case CutOff(text):
                self._send(json.dumps(completion(text, "length")).encode())
            case Fault(status, message, headers, code):
                self._send(json.dumps({"error": {"message": message, "code": code}}).encode(), status, headers)
            case Line.SILENT:
                self.server.closing.wait()
            case Line.BROKEN:
                self._send(b"{", headers={"Content-Length": 100})
            case Line.DRIPPING:
                self._send(b" ", headers={"Content-Length": 10**9})
                while not self.server.closing.wait(0.02):
                    self.wfile.write(b" ")
            case _ if reply is not Line.DROPPED:
                self.server.errors.append(TypeError(f"A script can't reply with {reply!r}."))

    def _send(self, content, status=200, headers=None):
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(content)} | (headers or {})
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def scripted_server(script):
    """A server with `url` and `requests`. An error in the script is raised on leaving.

    The script is given each request's body, on a thread of its own. It returns the reply's text, a dict to be said
    as JSON, the bytes of a whole response body, a `CutOff`, a `Fault` or a `Line`.
    """
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.errors, server.closing = script, [], [], Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
            if server.errors:
                raise server.errors[0]
