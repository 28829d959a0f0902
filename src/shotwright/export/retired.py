"""Files that leave an output directory. They move to the cache, since the user may have edited them."""

import logging
import shutil
import time
import uuid
from pathlib import Path

from shotwright.cache.directory import RETIRED

log = logging.getLogger(__name__)


class RetiredFiles:
    """The files that one run retires. They share a directory, in which they keep their relative paths."""

    def __init__(self, output_directory: Path, cache_root: Path) -> None:
        self._output_directory = output_directory
        self.directory = cache_root / RETIRED / f"{time.strftime('%Y-%m-%d_%H%M%S')}_{uuid.uuid4().hex[:8]}"
        self.names: list[str] = []

    def retire(self, name: str, keeps_original: bool = False) -> None:
        """name: A file's path relative to the output directory."""
        destination = self.directory / name
        while destination.exists():  # a run that fails may retire the replacement too
            destination = destination.with_stem(f"{destination.stem}_")
        destination.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copy2 if keeps_original else shutil.move)(self._output_directory / name, destination)
        self.names.append(name)
        log.info("Retired %s to %s/%s", name, RETIRED, self.directory.name)
