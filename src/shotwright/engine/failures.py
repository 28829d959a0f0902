"""Telling an item's failure from the run's."""

import errno
import logging

from shotwright.engine.ledger import Account
from shotwright.errors import BadVideo, Stopped
from shotwright.records import Drop, Record

log = logging.getLogger(__name__)

MAX_STREAK = 20  # sources in a row that fail at one step
BAD_VIDEO_WEIGHT = 1 / 8  # broken files do come in heaps, as from a download that went wrong


def is_disk_full(error: BaseException) -> bool:
    # safetensors and torch give only the system's words.
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or any(
        words in str(error) for words in ("No space left on device", "Disk quota exceeded")
    )


def spoils_process(error: BaseException) -> bool:
    """After such an error, CUDA refuses all further work."""
    return "CUDA error" in str(error) and "out of memory" not in str(error)


def reason_for(error: BaseException) -> str:
    return str(error) if isinstance(error, BadVideo) else f"{type(error).__name__}: {error}"


def fail(account: Account, items: list[Record], reason: str, error: Exception | None = None) -> list[Drop]:
    log.info('%s failed on %s of "%s": %s', account.step.title, items[0].id, items[0].source, reason, exc_info=error)
    account.streak[items[0].source] = BAD_VIDEO_WEIGHT if isinstance(error, BadVideo) else 1, reason
    return [Drop(item, reason, "failed") for item in items]


def stop_if_systemic(account: Account) -> None:
    if sum(weight for weight, _ in account.streak.values()) >= MAX_STREAK:
        source, (_, reason) = next(reversed(account.streak.items()))
        raise Stopped(
            f'{account.step.title} failed on {len(account.streak)} sources in a row, lastly on "{source}": {reason}. '
            "If the sources are to blame, add --keep-going."
        )
