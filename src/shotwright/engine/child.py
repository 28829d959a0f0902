"""The program of a worker process. It takes units from its parent, and ends when that does."""

import os
import pickle
import signal
import traceback
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO

from shotwright.process import tune_for_models


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    tune_for_models()
    # The pipes move to descriptors of their own, so that a library may print.
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def reply(message: object, is_last: bool = True) -> None:
        try:
            replies.write(pickle.dumps((is_last, pickle.dumps(message))))
            replies.flush()
        except BrokenPipeError:
            os._exit(1)

    from shotwright.engine.crew import Member
    from shotwright.errors import Stopped
    from shotwright.graph.registry import all_nodes

    all_nodes()  # now, since the parent may not be ready yet
    messages = SimpleQueue[Any]()
    Thread(target=_listen, args=(orders, messages), daemon=True).start()
    member = Member(*messages.get())
    while True:
        try:
            reply(member.do(messages.get(), partial(reply, is_last=False)))
        except Exception:
            reply(Stopped(f"A worker failed: {traceback.format_exc()}"))


def _listen(orders: BinaryIO, messages: SimpleQueue[Any]) -> None:
    try:
        while True:
            messages.put(pickle.load(orders))
    except (EOFError, pickle.UnpicklingError):
        pass
    except Exception:  # such as a node that can't be imported here
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
