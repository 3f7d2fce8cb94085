"""Who may see what. The whole rule is `role`; the rest gathers its facts and acts on its answer.

Train, Studies, renaming, and a user's own models and data are the owner's. The database's modules are imported on
first need, so a dashboard without studies never loads them.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import ParamSpec, TypeVar
from urllib.parse import urlsplit

import streamlit as st

from partwise.disk.folders import shipped_models
from partwise.errors import PartwiseError
from partwise.study.storage.location import StorageError, may_hold_studies
from partwise_dashboard.server import secret
from partwise_dashboard.server.settings import is_loopback, settings

P = ParamSpec("P")
T = TypeVar("T")

RECHECK_SECONDS = 3
PUBLIC_MODELS = ("birds", "faces", "birds-pooled", "faces-pooled")  # in the order of the picker
PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-original-", "cf-connecting-ip", "true-client-ip")


class Role(Enum):
    OWNER = "everything"
    GUEST = "the shipped models, with their public photos"
    PARTICIPANT = "only a study, by its link"


def role(*, local: bool, has_password: bool, signed_in: bool, study_open: bool) -> Role:
    if signed_in if has_password else local:
        return Role.OWNER
    return Role.PARTICIPANT if study_open else Role.GUEST


def addressed_locally(headers: Mapping[str, str], listening_on: str) -> bool:
    """Whether a request was made to localhost, with no sign of a proxy.

    A tunnel adds no header, but the browser names the tunnel in Host, and in Origin even if Host is rewritten. On a
    server that listens to the network, headers prove nothing.
    """
    sent = {name.lower(): value for name, value in headers.items()}
    if not is_loopback(listening_on) or any(name.startswith(PROXY_HEADERS) for name in sent):
        return False
    host = f"//{sent.get('host', '')}"
    try:
        return all(is_loopback(urlsplit(url).hostname or "") for url in (host, sent.get("origin", host)))
    except ValueError:
        return False


def public_models() -> dict[str, Path]:
    """By name, since a user may have trained one of their own into the same folder."""
    folders = shipped_models()
    return {key: folders[key] for key in PUBLIC_MODELS if key in folders}


def is_local() -> bool:
    """Whether the visitor sits at the server's machine, and has had the address that it printed."""
    return addressed_locally(st.context.headers, settings().host) and secret.is_among(st.context.cookies)


def has_password() -> bool:
    if not may_hold_studies():
        return False
    from partwise_dashboard.server import sign_in

    return sign_in.stored_hash() is not None


def is_owner() -> bool:
    return _role_later()() is Role.OWNER


def owner_only(action: Callable[P, T]) -> Callable[P, T]:
    """For a callback or a download, which runs later and without the page's own check, on any thread."""
    current_role = _role_later()

    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        if current_role() is not Role.OWNER:
            raise PartwiseError("Only this server's owner may do that. Sign in first.")
        return action(*args, **kwargs)

    return checked


def require_owner(reason: str) -> bool:
    """Whether to go on with a page of the owner's. If not, the way in has been drawn, with `reason`."""
    if is_owner():
        return True
    from partwise_dashboard.server import sign_in

    sign_in.show_form(reason)
    return False


def admit() -> bool:
    """Whether this visitor may see the dashboard's pages. If not, the way in has been drawn."""
    current, model = _role_later()(), st.query_params.get("model")
    if current is Role.OWNER:
        _stay_signed_in()
        return True
    if current is Role.GUEST and (model is None or model in public_models()):
        return True
    _keep_address()
    if current is Role.PARTICIPANT:
        return require_owner("A study is running here. To take part, use the link that you were sent.")
    require_owner("Any model but the shipped ones needs the password.")
    with st.container(horizontal_alignment="center"):
        st.button("See the shipped models", type="tertiary", on_click=st.query_params.clear)
    return False


def _stay_signed_in() -> None:
    """And clear the page when that ends, in whichever tab or browser it is ended."""

    @st.fragment(run_every=RECHECK_SECONDS)
    def recheck() -> None:
        with suppress(StorageError):  # the next click says so
            if not is_owner():
                st.rerun()

    if has_password():
        from partwise_dashboard.server import sign_in

        sign_in.remember()
        recheck()


def _role_later() -> Callable[[], Role]:
    """This visitor's role at the time of asking, since a sign-in may end while their page is open."""
    local, token = is_local(), ""
    if may_hold_studies():
        from partwise_dashboard.server import sign_in

        token = sign_in.token()

    def ask() -> Role:
        if not may_hold_studies():
            return role(local=local, has_password=False, signed_in=False, study_open=False)
        from partwise.study.storage import database, sign_ins

        return role(local=local, **sign_ins.standing(database.connect(), token)._asdict())

    return ask


def _keep_address() -> None:
    """Streamlit drops a path that no page claims. An empty page holds it until the visitor has signed in."""
    path = urlsplit(st.context.url or "").path.rpartition("/")[2]
    if path.isidentifier():
        home = st.Page(lambda: None, title="Partwise", url_path=f"not-{path}", default=True)
        st.navigation([home, st.Page(lambda: None, title="Partwise", url_path=path)], position="hidden")
