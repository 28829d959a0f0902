"""Digests of whole files, remembered so that an unchanged file is read once."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Protocol

import xxhash
from cachetools import LRUCache

from shotwright.ambient import Ambient
from shotwright.cancel import heed
from shotwright.playlists import list_source_files
from shotwright.tally import tally

CHUNK_BYTES = 2**18  # fits the L2 cache, so that hashing does not read main memory again
DIGEST_LENGTH = 32
SAMPLE_BYTES = 16 * 1024


class KeyValueStore(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


_store = Ambient[KeyValueStore | None](None)
_recent_digests = LRUCache[str, str](4096)
_recent_digests_lock = Lock()


@contextmanager
def persist_digests(store: KeyValueStore) -> Iterator[None]:
    """Within the block, save digests in `store`, where later runs and other processes find them."""
    with _store.being(store):
        yield


def get_content_digest(path: Path) -> str:
    """Return a hash of all bytes of `path`, and of a playlist's segments too."""
    digests = [_get_file_digest(file) for file in list_source_files(path)]
    return digests[0] if len(digests) == 1 else xxhash.xxh3_128_hexdigest("".join(digests).encode())


def remember_digest(path: Path, digest: str) -> None:
    """Record the `digest` of a file that was hashed under another name, just before it was renamed to `path`."""
    _save_digest(_make_stat_key(path), digest)


def _get_file_digest(path: Path) -> str:
    key, store = _make_stat_key(path), _store.get()
    stored = (store.get(key) or b"").strip() if store else b""
    with _recent_digests_lock:
        if len(stored) == DIGEST_LENGTH and stored.isalnum():
            _recent_digests[key] = stored.decode()
            return stored.decode()
        digest = _recent_digests.get(key)
    digest = digest or compute_file_digest(path)
    _save_digest(key, digest)  # a file that changed meanwhile has another key by now
    return digest


def _save_digest(key: str, digest: str) -> None:
    if store := _store.get():
        store.put(key, digest.encode())
    with _recent_digests_lock:
        _recent_digests[key] = digest


def _make_stat_key(path: Path) -> str:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # reading a pipe might never end
        raise OSError(f'"{path}" is not a regular file')
    # With the change time, since wget, rsync and `cp -p` give a repaired file its old modification time.
    fields = b"%d %d %d " % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return xxhash.xxh3_128_hexdigest(fields + os.fsencode(path.absolute()))


def compute_file_digest(path: Path) -> str:
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(CHUNK_BYTES))
    with path.open("rb", buffering=0) as file:
        while byte_count := file.readinto(buffer):
            digest.update(buffer[:byte_count])
            tally["bytes_hashed"] += byte_count  # which also tells the watchdog that a long file is no hang
            heed()
    return digest.hexdigest()


def compute_sampled_digest(path: Path, sample_count: int = 64) -> str:
    """Return a hash of the size and of evenly spaced samples. It recognises a file, but misses small changes.

    With the default `sample_count`, this is the digest in the review decisions and benchmark pins of 0.4.0.
    """
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        if size <= sample_count * SAMPLE_BYTES:
            digest.update(file.read())
        else:
            for index in range(sample_count):
                file.seek((size - SAMPLE_BYTES) * index // (sample_count - 1))
                digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:DIGEST_LENGTH]
