"""Uploads from a page that another site shows in a frame.

Streamlit tells its own page from a forger's by a cookie, which browsers withhold in such a frame. They also say where
each request comes from, which no page can forge, so that stands in. The owner's cookies stay withheld.
"""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.web.server.starlette.starlette_app_utils import generate_xsrf_token_string
from streamlit.web.server.starlette.starlette_server_config import XSRF_COOKIE_NAME

from partwise_dashboard.intake.budget import UPLOAD_PATH


class SameOriginUploads:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and UPLOAD_PATH.search(scope["path"]) and _is_same_origin(Headers(scope=scope)):
            token = generate_xsrf_token_string()
            MutableHeaders(scope=scope).update({"cookie": f"{XSRF_COOKIE_NAME}={token}", "x-xsrftoken": token})
        await self._app(scope, receive, send)


def _is_same_origin(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):  # sent only over HTTPS, and to localhost
        return site == "same-origin"
    return urlsplit(headers.get("origin", "")).netloc == headers.get("host")
