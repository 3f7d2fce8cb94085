"""Admitting an upload by its announced length, before any of it is held.

A browser shows no reason for an HTTP error, and runs the page as if that file had never been picked. So a refused
file is read and dropped, and Streamlit gets a stand-in of the same name, from which the page learns why.
"""

import asyncio
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from partwise_dashboard.intake import MAX_TOTAL_BYTES, MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, REFUSED

STALLED_SECONDS = 60  # a sender that is silent for this long loses its place

UPLOAD_PATH = re.compile(r"/_stcore/upload_file/(?P<session>[^/]+)/[^/]+$")
_FORM_HEAD_BYTES = 16_384  # the boundary and the headers that name the file
_FORM_HEAD = re.compile(rb"(?P<boundary>--[^\r\n]+)\r\n(?P<name>Content-Disposition:[^\r\n]+)\r\n", re.IGNORECASE)

Held = Callable[[], Mapping[str, list[int]]]  # the sizes of the files that each session holds


class UploadBudget:
    """ASGI middleware. It runs on the server's one event loop, so its counts need no lock."""

    def __init__(self, app: ASGIApp, held: Held) -> None:
        self._app = app
        self._held = held
        self._arriving: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        upload = scope["type"] == "http" and scope["method"] == "PUT" and UPLOAD_PATH.search(scope["path"])
        if not upload:
            return await self._app(scope, receive, send)
        try:
            await self._upload(upload["session"], scope, _impatient(receive), send)
        except ClientDisconnect:  # a closed tab is no fault
            await PlainTextResponse("The upload was broken off.", 408, {"Connection": "close"})(scope, receive, send)

    async def _upload(self, session: str, scope: Scope, receive: Receive, send: Send) -> None:
        headers, held = Headers(scope=scope), self._held()
        if "transfer-encoding" in headers or not headers.get("content-length", "").isdecimal():
            return await PlainTextResponse("An upload must announce its length.", 411)(scope, receive, send)
        length = int(headers["content-length"])
        if len(held.get(session, ())) >= MAX_UPLOAD_FILES:
            return await PlainTextResponse("Too many files.", 413)(scope, receive, send)
        if reason := self._objection(session, length, held):
            return await self._refuse(reason, scope, receive, send)
        self._arriving += {session: length}
        try:
            await self._app(scope, receive, send)
        finally:
            self._arriving -= {session: length}

    def _objection(self, session: str, length: int, held: Mapping[str, list[int]]) -> str | None:
        if sum(held.get(session, ())) + self._arriving[session] + length > MAX_UPLOAD_BYTES:
            return f"One upload takes up to {MAX_UPLOAD_BYTES / 1e6:,.0f} MB, and this file did not fit."
        if sum(map(sum, held.values())) + self._arriving.total() + length > MAX_TOTAL_BYTES:
            return "The server is busy with other uploads, so try this file again in a minute."
        spool = tempfile.gettempdir()  # where a file waits until all of it has come
        if shutil.disk_usage(spool).free < self._arriving.total() + length:
            return f"The server's disk is full: there is no room for this file in {spool}."
        return None

    async def _refuse(self, reason: str, scope: Scope, receive: Receive, send: Send) -> None:
        head = _FORM_HEAD.match(await _drain(Request(scope, receive).stream()))
        if head is None:
            return await PlainTextResponse(reason, 413)(scope, receive, send)
        lines = [head["boundary"], head["name"], f"Content-Type: {REFUSED}".encode(), b"", reason.encode()]
        body = b"\r\n".join([*lines, head["boundary"] + b"--", b""])
        MutableHeaders(scope=scope)["content-length"] = str(len(body))
        messages: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

        async def stand_in() -> Message:
            return messages.pop() if messages else await receive()

        await self._app(scope, stand_in, send)


async def _drain(chunks: AsyncIterator[bytes]) -> bytes:
    """Read to the end, because a browser hears no answer sooner, and keep only the start."""
    start = b""
    async for chunk in chunks:
        start += chunk[: _FORM_HEAD_BYTES - len(start)]
    return start


def _impatient(receive: Receive) -> Receive:
    async def receive_in_time() -> Message:
        try:
            async with asyncio.timeout(STALLED_SECONDS):
                return await receive()
        except TimeoutError:
            return {"type": "http.disconnect"}

    return receive_in_time
