"""Shotwright's log: a file in the output directory with every traceback, and the console at a chosen level."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from shotwright.local_paths import strip_directories

LOG_FILE = "run.log"
FORMAT = "%(asctime)s %(levelname)s [%(process)d] %(message)s"

_logger = logging.getLogger("shotwright")
# In a traceback, all but the last two components of a source file's path.
_SOURCE_DIRECTORIES = re.compile(r'(?<=File ")[^"]*[\\/](?=[^"\\/]+[\\/][^"\\/]+", line)')


@dataclass(frozen=True)
class LogConfig:
    """What a worker needs in order to log as its driver does."""

    path: Path | None = None
    level: int = logging.WARNING  # of the console; the file has at least INFO


class _ShareableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return strip_directories(_SOURCE_DIRECTORIES.sub("", super().format(record)))


@contextmanager
def open_log(config: LogConfig) -> Iterator[None]:
    handlers: list[logging.Handler] = []
    if not _logger.hasHandlers():  # a host such as ComfyUI has its own console handler
        handlers.append(logging.StreamHandler())
        handlers[-1].setLevel(config.level)
    if config.path:
        handlers.append(logging.FileHandler(config.path, encoding="utf-8", errors="backslashreplace", delay=True))
        handlers[-1].setFormatter(_ShareableFormatter(FORMAT))
    previous_level = _logger.level
    _logger.setLevel(min(config.level, logging.INFO))
    for handler in handlers:
        _logger.addHandler(handler)
    try:
        yield
    finally:
        _logger.setLevel(previous_level)
        for handler in handlers:
            _logger.removeHandler(handler)
            with suppress(OSError):  # a full disk is for the work to report
                handler.close()
