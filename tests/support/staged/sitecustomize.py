"""On a server's PYTHONPATH, this has CUB fetched from a test's own mirror, and lets SIGUSR1 skip six minutes."""

import os
import signal
import time

skipped, monotonic = [], time.monotonic
time.monotonic = lambda: monotonic() + sum(skipped)
signal.signal(signal.SIGUSR1, lambda *_: skipped.append(360))

from partwise.disk import downloads  # noqa: E402

downloads.URL, downloads.MD5 = os.environ["MIRROR_URL"], os.environ["MIRROR_MD5"]
print("CUB comes from", downloads.URL, flush=True)
