"""The researcher's password: asking for it, and setting it."""

import threading
import time
from urllib.parse import urlsplit

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import password, sign_ins
from partwise.study.storage.database import connect
from partwise.study.storage.location import may_hold_studies
from partwise_dashboard import cookies
from partwise_dashboard.text import plain

TOKEN = "researcher-token"
PAUSE_SECONDS = 1.0

_one_guess_at_a_time = threading.Lock()


def has_password() -> bool:
    return _stored_hash() is not None


def show_form(reason: str) -> None:
    """`reason` is Markdown."""
    with st.container(horizontal_alignment="center"), st.container(width=440):
        st.header("Researchers only", anchor=False)
        if (stored := _stored_hash()) is None:
            st.write("Others can reach this server, so this page needs a password. Set one in its terminal:")
            st.code("partwise study password", language=None)
        else:
            st.write(reason)
            _ask_password(stored)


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
    for each in {token(), cookies.read(cookie_name())}:
        sign_ins.end(connect(), each)


def remember() -> None:
    """Puts a sign-in that was made on this page into a cookie, so that a reload keeps it."""
    if TOKEN in st.session_state:
        cookies.keep(cookie_name(), token())


def _begin() -> None:
    st.session_state[TOKEN] = sign_ins.begin(connect())


def token() -> str:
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
