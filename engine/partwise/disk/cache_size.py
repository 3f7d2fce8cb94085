"""Keeping the cache under its cap. Only what Partwise wrote there is ever counted or removed."""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from partwise.disk.files import on_os_error
from partwise.disk.folders import cache_folder
from partwise.errors import PartwiseError

DEFAULT_CAP_GB = 5
_OURS = re.compile(r"[0-9a-f]{2}/\.?[0-9a-f]{32}.*|archives/[0-9a-f]{32}")


def cap() -> int:
    given = os.environ.get("PARTWISE_CACHE_GB") or str(DEFAULT_CAP_GB)
    if not re.fullmatch(r"\d+(\.\d*)?", given.strip()):
        raise PartwiseError(f"PARTWISE_CACHE_GB must be a number such as 5 or 0.5, not {given!r}.")
    return round(float(given) * 1e9)


def size() -> int:
    return sum(length for _, length, _ in _entries())


@contextlib.contextmanager
def in_use() -> Iterator[None]:
    """While any run is inside this, nothing is removed. The last one to end well trims the cache."""
    limit, marker = cap(), cache_folder() / "running" / f"{secrets.token_hex(8)}.lock"
    lock = FileLock(marker)
    with contextlib.suppress(OSError):  # a cache that cannot be written is reported by the run that needs to
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            marker.unlink()
    with contextlib.suppress(OSError):  # the run's results matter more
        if not _is_busy():
            _shrink(limit)


def clear(keep_archives: bool = False) -> None:
    with on_os_error(f"The cache in {cache_folder()} cannot be cleared"):
        if _is_busy():
            raise PartwiseError("Another run is using the cache. Clear it when that has ended.")
        _shrink(0, keep_archives)


def _is_busy() -> bool:
    for marker in (cache_folder() / "running").glob(f"{'[0-9a-f]' * 16}.lock"):
        try:
            FileLock(marker).acquire(blocking=False).lock.release()
        except Timeout:
            return True
        marker.unlink(missing_ok=True)  # its run was killed
    return False


def _shrink(limit: int, keep_archives: bool = False) -> None:
    """What was used least lately goes first."""
    entries = sorted(_entries())
    excess = sum(length for _, length, _ in entries) - limit
    for _, length, path in entries:
        if excess <= 0 and limit:
            break
        if not path.is_dir():
            path.unlink(missing_ok=True)
        elif keep_archives:
            continue
        else:
            shutil.rmtree(path, ignore_errors=True)
        excess -= length
        for folder in path.relative_to(cache_folder()).parents[:-1]:
            with contextlib.suppress(OSError):  # unless it is empty
                (cache_folder() / folder).rmdir()


def _entries() -> Iterator[tuple[float, int, Path]]:
    """The last use, bytes and path of each file of features by itself, and of each unpacked zip as a whole."""
    root = cache_folder()
    for top in root.glob("*/*"):
        if not _OURS.fullmatch(top.relative_to(root).as_posix()):
            continue
        with contextlib.suppress(FileNotFoundError):  # another process may be at work here
            files = {path: path.stat() for path in (top, *top.rglob("*")) if path.is_file()}
            if top.parent.name == "archives":
                yield top.stat().st_mtime, sum(status.st_size for status in files.values()), top
            else:
                yield from ((status.st_mtime, status.st_size, path) for path, status in files.items())
