"""Running a plan inside ComfyUI: progress on each node, Cancel, and sharing the GPU."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import get_ident

import comfy.model_management as management
import comfy.utils
from server import PromptServer

from shotwright.cancel import cancellable, heed, waiting_for
from shotwright.engine.ledger import Account
from shotwright.errors import Stopped
from shotwright.export.watch import Watch
from shotwright.gauges import reading_gauges
from shotwright.models.backends import Backend, before_loading
from shotwright.models.device import WORKING_BYTES
from shotwright.models.fetching import download
from shotwright.models.interrupting import between_layers

EVENT, EVERY_SECONDS = "shotwright.watch", 0.25


class Live(Watch):
    """The editor redraws for every message, so changes are gathered and sent a few times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._changed: dict[str, Account] = {}
        self._sent = 0.0

    def __call__(self, account: Account) -> None:
        self.note(account)
        self._changed.pop(account.step.id, None)  # so that the latest comes last
        self._changed[account.step.id] = account
        heed()

    def send_if_due(self) -> None:
        if self._changed and time.monotonic() - self._sent > EVERY_SECONDS:
            latest = next(reversed(self._changed.values()))
            self.send()
            _show_progress(latest)

    def send(self) -> None:
        changed, self._changed, self._sent = self._changed, {}, time.monotonic()
        PromptServer.instance.send_sync(EVENT, self.as_rows(changed), PromptServer.instance.client_id)


def _show_progress(account: Account) -> None:
    """On the node that does the work, not the one that pulled it."""
    done, total = account.finished, account.received
    if (headway := account.headway) and account.step.node.kind.takes_all:
        done, total = headway.done, headway.total
    elif headway:
        done, total = done * headway.total + headway.done, total * headway.total
    if total:
        comfy.utils.ProgressBar(total, node_id=account.step.id).update_absolute(done)
    if headway and headway.note:
        text = f"Step {headway.done} of {headway.total}, {headway.note}"
        PromptServer.instance.send_progress_text(text, account.step.id)


@contextmanager
def going_live() -> Iterator[Live]:
    """Our models are all released by the end, so ComfyUI's own nodes find the memory free."""
    live, own_thread = Live(), get_ident()

    def check() -> None:
        if management.processing_interrupted():  # which leaves the flag up, for our other threads
            raise management.InterruptProcessingException
        if get_ident() == own_thread:
            live.send_if_due()

    with cancellable(check), between_layers(), reading_gauges(live.read), before_loading.being(_make_ready):
        try:
            yield live
        finally:
            live.send()


def _make_ready(backend: Backend) -> None:
    if not backend.is_downloaded() and not backend.pinned:
        with suppress(Stopped):  # loading says what is lacking
            waiting_for(lambda: download(backend))
    if backend.fills_gpu:
        management.unload_all_models()
    elif backend.gigabytes:
        management.free_memory(backend.gigabytes * 1e9 + WORKING_BYTES, management.get_torch_device())
    management.soft_empty_cache()
