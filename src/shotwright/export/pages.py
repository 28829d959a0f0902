"""What the pages share. They open offline, and users' words stay text in them."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from shotwright.files import write_text
from shotwright.local_paths import RUNS_FOLDER

LOCAL_MEDIA_SCRIPT = f"{RUNS_FOLDER}/local_media.js"


def render(template: str, **values: Any) -> str:
    loader = PackageLoader("shotwright.export", "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template(template).render(**values)


class MediaLinks:
    """The URLs of a page's media. Those outside its directory would reveal local paths, so they go in a script."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._local_urls: list[str] = []

    def get_url(self, path: Path, fragment: str = "") -> str:
        """Return a relative URL, or "#N" for entry N of the script."""
        if path.is_relative_to(self.directory):
            return quote(path.relative_to(self.directory).as_posix()) + fragment
        self._local_urls.append(path.as_uri() + fragment)
        return f"#{len(self._local_urls) - 1}"

    def write_script(self) -> None:
        write_text(self.directory / LOCAL_MEDIA_SCRIPT, f"window.localMedia = {json.dumps(self._local_urls)};\n")
