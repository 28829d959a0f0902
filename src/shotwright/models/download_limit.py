"""Refusing a large download that only a graph, and not its user, has asked for."""

from collections.abc import Iterable

from shotwright.errors import Refused
from shotwright.models.backends import UNKNOWN_LICENCE, Backend
from shotwright.models.fetching import query_download_gigabytes

MAX_UNCONFIRMED_GIGABYTES = 10


class DownloadNotAllowed(Refused):
    def __init__(self, sizes: dict[Backend, float]) -> None:
        self.backends = list(sizes)
        models = ", ".join(f"{backend.name} ({gigabytes:.1f} GB)" for backend, gigabytes in sizes.items())
        self.summary = f"The graph would download about {sum(sizes.values()):.0f} GB of models: {models}."
        super().__init__(
            f"{self.summary} A download of over {MAX_UNCONFIRMED_GIGABYTES} GB needs your consent: "
            "add --allow-downloads, or run `shotwright download GRAPH` first."
        )


def check_download_size(backends: Iterable[Backend]) -> None:
    """Raise `DownloadNotAllowed` if the missing weights of `backends` together exceed the limit."""
    # A graph can name any repository, so the catalogue's size for that role is only the fallback.
    sizes = {
        backend: (backend.licence == UNKNOWN_LICENCE and query_download_gigabytes(backend)) or backend.gigabytes
        for backend in backends
        if not backend.is_downloaded()
    }
    if sum(sizes.values()) > MAX_UNCONFIRMED_GIGABYTES:
        raise DownloadNotAllowed(sizes)
