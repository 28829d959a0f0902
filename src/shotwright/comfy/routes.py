"""What the editor asks the server for: a gallery's cards and videos, decisions on them, and help pages.

A request names a gallery by its token and an item by its number, and never a path.
"""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import folder_paths
from aiohttp import web

from shotwright.comfy.downloads import allow_download
from shotwright.comfy.host import host
from shotwright.errors import BadVideo, Refused
from shotwright.export.gallery import Gallery
from shotwright.media.footage import Footage
from shotwright.media.preview import write_preview

MAX_GALLERIES = 16
GONE = "This gallery is from an earlier run. Press Run to see it again; stored work is not repeated."

_galleries: dict[str, Gallery] = {}
_encoder = ThreadPoolExecutor(1, "shotwright-previews")


def publish(gallery: Gallery) -> str:
    _galleries[token := secrets.token_hex(16)] = gallery
    for oldest in list(_galleries)[:-MAX_GALLERIES]:
        del _galleries[oldest]
    return token


def add_help_route(app: web.Application, pack: str, help_for: Callable[[str], str | None]) -> None:
    """The editor requests help pages without /api, which ComfyUI logs as deprecated for entries of its route table."""

    async def help_page(request: web.Request) -> web.Response:
        if not (text := help_for(request.match_info["node"])):
            raise web.HTTPNotFound
        return web.Response(text=text, content_type="text/markdown")

    # The editor asks for a page in its language first.
    app.router.add_get(f"/extensions/{pack}/docs/" + r"{node:Shotwright\w+}{language:(/[\w-]+)?}.md", help_page)


def add_gallery_routes(routes: web.RouteTableDef) -> None:
    routes.get(r"/shotwright/{token}/cards/{page:\d{1,9}}")(_cards)
    routes.get(r"/shotwright/{token}/{number:\d{1,9}}/{name}")(_media)
    routes.post(r"/shotwright/{token}/{number:\d{1,9}}/review")(_review)
    routes.post("/shotwright/downloads/{token}")(allow_download)


def _gallery(request: web.Request) -> Gallery:
    if not (gallery := _galleries.get(request.match_info["token"])):
        raise web.HTTPGone(text=GONE)
    return gallery


def _answer(work: Callable[[], Any]) -> web.Response:
    try:
        return web.json_response(work())
    except (IndexError, OSError, Refused, ValueError) as error:
        raise web.HTTPBadRequest(text=str(error)) from error


async def _cards(request: web.Request) -> web.Response:
    return _answer(lambda: _gallery(request).page(request.query.get("side", "kept"), int(request.match_info["page"])))


async def _review(request: web.Request) -> web.Response:
    gallery, asked = _gallery(request), await request.post()
    return _answer(
        lambda: gallery.decide(
            int(request.match_info["number"]), asked.get("verdict") or None, asked.get("text") or None
        )
    )


async def _media(request: web.Request) -> web.FileResponse:
    token, number, name = (request.match_info[part] for part in ("token", "number", "name"))
    try:
        media = _gallery(request).media(int(number))[name]
        if isinstance(media, Footage) or not (name == "reference" or media.is_relative_to(host().cache or "")):
            # Users' own files may be of any kind and length.
            path = Path(folder_paths.get_temp_directory(), "shotwright", f"{token}-{number}-{name}.mp4")
            await asyncio.get_running_loop().run_in_executor(_encoder, _preview_once, path, media)
            media = path
    except (BadVideo, LookupError, OSError) as error:
        raise web.HTTPNotFound from error
    # A list may name any file as a picture, and a page must not run as one of ours.
    return web.FileResponse(media, headers={"Content-Security-Policy": "sandbox", "X-Content-Type-Options": "nosniff"})


def _preview_once(path: Path, video: Footage | Path) -> None:
    if not path.exists():
        write_preview(path, video)
