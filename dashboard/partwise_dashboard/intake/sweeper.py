"""Freeing what a visitor uploaded, soon after they have gone.

Streamlit frees a session's files only when the session is collected, which on a quiet server is never.
"""

import asyncio
import ctypes
import gc
import platform
import time
from typing import cast

from streamlit import runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager

GRACE_SECONDS = 30  # to reconnect in; below disconnectedSessionTTL, past which a session cannot be closed
SWEEP_SECONDS = 2


def held_sizes() -> dict[str, list[int]]:
    """By session. Pages release files from their own threads, hence the copies."""
    sessions = _files().file_storage.copy()
    return {session: [len(file.data) for file in files.copy().values()] for session, files in sessions.items()}


async def sweep_forever() -> None:
    server = runtime.get_instance()
    gone_since: dict[str, float] = {}
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        now = time.monotonic()
        gone = [session for session in list(_files().file_storage) if not server.is_active_session(session)]
        gone_since = {session: gone_since.get(session, now) for session in gone}
        overdue = [session for session, since in gone_since.items() if now - since >= GRACE_SECONDS]
        for session in overdue:
            server.close_session(session)
            _files().remove_session_files(session)  # one may have arrived after its session ended
        if overdue:
            _return_freed_memory()


def _files() -> MemoryUploadedFileManager:
    return cast(MemoryUploadedFileManager, runtime.get_instance().uploaded_file_mgr)


def _return_freed_memory() -> None:
    gc.collect()  # a session is full of cycles
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
