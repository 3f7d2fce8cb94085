"""The researcher's password: asking for it, and setting it."""

import threading
import time
from collections.abc import Callable
from urllib.parse import urlsplit

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import password, sign_ins
from partwise.study.storage.database import connect
from partwise.study.storage.location import may_hold_studies
from partwise_dashboard.study import cookies
from partwise_dashboard.text import plain
from partwise_dashboard.visitor import may_be_remote

TOKEN = "researcher-token"
PAUSE_SECONDS = 1.0

_one_guess_at_a_time = threading.Lock()


def has_password() -> bool:
    return _stored_hash() is not None


def may_manage() -> bool:
    """Without a password, only someone at the server's own machine."""
    return later_check()()


def later_check() -> Callable[[], bool]:
    """`may_manage` for this visitor, to be asked later and from any thread."""
    token, remote = _token(), may_be_remote()
    return lambda: sign_ins.is_current(connect(), token) if has_password() else not remote


def require_sign_in(reason: str) -> bool:
    """Whether the visitor may manage studies. If not, shows how to get in."""
    if may_manage():
        return True
    with st.container(horizontal_alignment="center"), st.container(width=440):
        st.header("Researchers only", anchor=False)
        if (stored := _stored_hash()) is None:
            st.write("Others can reach this server, so this page needs a password. Set one in its terminal:")
            st.code("partwise study password", language=None)
        else:
            st.write(reason)
            _ask_password(stored)
    return False


def choose_password(action: str) -> bool:
    """Whether a new password has just been set. This visitor stays signed in."""
    with st.form("new-password", clear_on_submit=True, width=440):
        hint = f"At least {password.MIN_LENGTH} characters"
        first = st.text_input("New password", type="password", placeholder=hint)
        second = st.text_input("The same again", type="password")
        if not st.form_submit_button(action, type="primary"):
            return False
    try:
        if first != second:
            raise PartwiseError("The two passwords differ.")
        password.set_password(connect(), first)
        _begin()
    except PartwiseError as error:
        st.error(plain(str(error)))
        return False
    return True


def sign_out() -> None:
    """In every tab of this browser."""
    for token in {_token(), cookies.read(cookie_name())}:
        sign_ins.end(connect(), token)


def remember() -> None:
    """Puts a sign-in that was made on this page into a cookie, so that a reload keeps it."""
    if TOKEN in st.session_state and sign_ins.is_current(connect(), _token()):
        cookies.keep(cookie_name(), _token())


def _begin() -> None:
    st.session_state[TOKEN] = sign_ins.begin(connect())


def _token() -> str:
    return st.session_state.get(TOKEN) or cookies.read(cookie_name())


def cookie_name() -> str:
    """Browsers share cookies among the ports of one host."""
    return f"partwise-researcher-{urlsplit(st.context.url or '').port or 'default'}"


def _stored_hash() -> str | None:
    return password.stored_hash(connect()) if may_hold_studies() else None


def _ask_password(stored: str) -> None:
    with st.form("sign-in", border=False, clear_on_submit=True):
        guess = st.text_input("Researcher's password", type="password", autocomplete="current-password")
        if not st.form_submit_button("Sign in", type="primary"):
            return
    if _is_right(guess, stored):
        _begin()
        st.rerun()
    st.error("That is not the password.")


def _is_right(guess: str, stored: str) -> bool:
    """Slows guessing for the whole server, since a guesser can open any number of pages."""
    with _one_guess_at_a_time:
        right = password.matches(guess, stored)
        if not right:
            time.sleep(PAUSE_SECONDS)
    return right
