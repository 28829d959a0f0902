"""Consent to large downloads in ComfyUI, which has no command line to give it on."""

import secrets

from aiohttp import web
from server import PromptServer

from shotwright.errors import Refused
from shotwright.graph.plan import Plan
from shotwright.models.backends import Backend
from shotwright.models.download_limit import DownloadNotAllowed, check_download_size

EVENT = "shotwright.confirm-download"

_allowed_backends: set[Backend] = set()
_requests: dict[str, list[Backend]] = {}  # by a token that only the queueing client is sent


def check_downloads(plan: Plan) -> None:
    try:
        check_download_size(backend for backend in plan.backends if backend not in _allowed_backends)
    except DownloadNotAllowed as error:
        _requests[token := secrets.token_hex(16)] = error.backends
        server = PromptServer.instance
        server.send_sync(EVENT, {"token": token, "summary": error.summary}, server.client_id)
        raise Refused(f"{error.summary} Confirm that in the editor, or run `shotwright download GRAPH`.") from None


async def allow_download(request: web.Request) -> web.Response:
    if not (backends := _requests.pop(request.match_info["token"], None)):
        raise web.HTTPGone(text="This download request has expired. Press Run to be asked again.")
    _allowed_backends.update(backends)
    return web.json_response({})
