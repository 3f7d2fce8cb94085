"""The training process. It works for as long as there is a request, and leaves at once when that goes."""

import contextlib
import importlib
import os
import threading
import time

from filelock import Timeout

from partwise.disk.files import lock_for
from partwise.training.projects import runs

POLL_SECONDS = 0.2


def main() -> None:
    with contextlib.suppress(Timeout, KeyboardInterrupt), runs.process_lock().acquire(timeout=2):
        if (asked := runs.request()) is None:
            return
        threading.Thread(target=_leave_if_cancelled, args=[asked.token], daemon=True).start()
        if hasattr(os, "nice"):
            os.nice(3)  # the dashboard's pages come first
        importlib.import_module("partwise.training.projects.worker").work()  # torch loads only now, under the lock


def _leave_if_cancelled(token: str) -> None:
    while (asked := runs.request()) and asked.token == token:
        time.sleep(POLL_SECONDS)
    with lock_for(runs.folder()):  # lets a delivery finish
        os._exit(0)


if __name__ == "__main__":
    main()
