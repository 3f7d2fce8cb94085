"""The secret in the address that the server prints. It tells the owner's browser from others that reach the port.

It lasts as long as the server does, so an old log gives nothing away.
"""

import asyncio
import contextlib
import html
import os
import secrets
import sys
import threading
import webbrowser
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

PARAMETER = "token"
COOKIE = "partwise-owner"
COOKIE_SECONDS = 30 * 24 * 3600
OPENING_SECONDS = 60  # for a browser to start

_secret = os.environ.get("PARTWISE_TOKEN") or secrets.token_hex(24)


def added_to(url: str) -> str:
    return f"{url}/?{urlencode({PARAMETER: _secret})}"


def is_among(cookies: Mapping[str, str]) -> bool:
    return any(_is_secret(value) for name, value in cookies.items() if name.startswith(COOKIE))


def _is_secret(text: str) -> bool:
    return secrets.compare_digest(text.encode(), _secret.encode())


class SecretToCookie:
    """ASGI middleware. No page is served at an address with the secret, so no copied link or script can hold it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or PARAMETER not in (request := Request(scope)).query_params:
            return await self._app(scope, receive, send)
        rest = request.url.remove_query_params(PARAMETER)
        page = rest.path.rpartition("/")[2]  # relative, as a proxy may have changed all that comes before
        response = RedirectResponse(f"./{page}?{rest.query}".removesuffix("?"), 303)
        if _is_secret(request.query_params[PARAMETER]):
            name = f"{COOKIE}-{rest.port}"  # browsers share cookies among the ports of one host
            response.set_cookie(name, _secret, COOKIE_SECONDS, httponly=True, samesite="lax")
        await response(scope, receive, send)


async def open_browser(url: str) -> None:
    """On Linux, every account can read a browser's arguments, so it is given a private file that leads on to `url`.

    The file lies in the home folder for a minute, since a browser from Snap can read no hidden or temporary folder.
    """
    with contextlib.suppress(OSError), contextlib.ExitStack() as files:  # the printed address still works
        if sys.platform == "linux":
            page = files.enter_context(NamedTemporaryFile("w", prefix="partwise-", suffix=".html", dir=Path.home()))
            print(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">', file=page, flush=True)
            url = Path(page.name).as_uri()
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await asyncio.sleep(OPENING_SECONDS)
