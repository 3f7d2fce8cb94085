"""One process at a time. The system frees a lock when its holder dies, so none is ever stale."""

import hashlib
import os
import tempfile
from pathlib import Path

from filelock import FileLock


def lock_for(path: Path) -> FileLock:
    """A lock on `path` among this user's processes. It leaves no file in the user's folders."""
    name = hashlib.sha256(os.fsencode(Path.home()) + b"\0" + os.fsencode(path.resolve())).hexdigest()[:24]
    return FileLock(Path(tempfile.gettempdir()) / f"partwise-{name}.lock")
