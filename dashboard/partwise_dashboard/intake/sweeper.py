"""Keeping a visitor's uploads while their laptop sleeps or their phone is locked, and freeing them after that.

Streamlit frees a session's files only when the session is collected, which on a quiet server is never.
"""

import asyncio
import ctypes
import gc
import platform
import time
from collections.abc import Mapping
from typing import cast

from streamlit import runtime
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager

from partwise_dashboard.session.shelf import MAX_BYTES, MAX_TOTAL_BYTES, Shelf

KEPT_SECONDS = 900  # to come back in; below disconnectedSessionTTL, past which a session cannot be closed
GRACE_SECONDS = 45  # the same, for a visitor with no photos, or one whose room is needed
SWEEP_SECONDS = 2
CROWDED_BYTES = 200_000_000  # of waiting files, past which no freed memory is kept for the next photo

_M_ARENA_MAX = -8
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_arenas() -> None:
    """Few malloc arenas keep the memory flat when every visitor has a thread of their own."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 2)


def held_sizes() -> dict[str, list[int]]:
    """By session. Pages release files from their own threads, hence the copies."""
    sessions = _files().file_storage.copy()
    return {session: [len(file.data) for file in files.copy().values()] for session, files in sessions.items()}


async def sweep_forever() -> None:
    server = runtime.get_instance()
    gone_since: dict[str, float] = {}
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        now, shelves = time.monotonic(), _shelves()
        gone = [session for session in {*shelves, *held_sizes()} if not server.is_active_session(session)]
        gone_since = {session: gone_since.get(session, now) for session in gone}
        freed = sweep({session: now - since for session, since in gone_since.items()}, shelves)
        del shelves  # or the closed sessions' photos would outlive the collection
        if freed:
            gc.collect()  # a session is full of cycles
        if _glibc and (freed or sum(map(sum, held_sizes().values())) > CROWDED_BYTES):
            _glibc.malloc_trim(0)


def sweep(seconds_away: Mapping[str, float], shelves: Mapping[str, list[Shelf]]) -> bool:
    """Absent visitors give way, the longest gone first, until a newcomer has room for a full shelf.

    Says whether any uploads were freed.
    """
    sizes = {session: sum(shelf.size_in_bytes for shelf in own) for session, own in shelves.items()}
    excess, files, freed = sum(sizes.values()) + MAX_BYTES - MAX_TOTAL_BYTES, held_sizes(), False
    for session in sorted(seconds_away, key=seconds_away.__getitem__, reverse=True):
        if seconds_away[session] < GRACE_SECONDS:
            break
        size, is_being_read = sizes.get(session, 0), any(shelf.waiting for shelf in shelves.get(session, ()))
        ends = seconds_away[session] >= KEPT_SECONDS or excess > 0 or not (size or is_being_read)
        if ends:
            runtime.get_instance().close_session(session)
            excess, freed = excess - size, freed or size > 0
        if session in files and (ends or not is_being_read):  # no page will take these any more
            _files().remove_session_files(session)
            freed = True
    return freed


def _shelves() -> dict[str, list[Shelf]]:
    """Of every session, connected or not."""
    sessions: list[AppSession] = [known.session for known in runtime.get_instance()._session_mgr.list_sessions()]
    states = {session.id: session.session_state for session in sessions}
    return {name: list(state["visit"].shelves.values()) if "visit" in state else [] for name, state in states.items()}


def _files() -> MemoryUploadedFileManager:
    return cast(MemoryUploadedFileManager, runtime.get_instance().uploaded_file_mgr)
