"""The researcher's password: asking for it, setting it, and the sign-in that it gives a browser."""

import threading
import time
from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import password, sign_ins
from partwise.study.storage.database import connect
from partwise.study.storage.location import may_hold_studies
from partwise_dashboard.server.settings import is_loopback, settings
from partwise_dashboard.widgets import cookies, plain

TOKEN = "researcher-token"
PAUSE_SECONDS = 1.0

_one_guess_at_a_time = threading.Lock()


def show_form(reason: str) -> None:
    with st.container(horizontal_alignment="center"), st.container(width=440):
        st.header("Researchers only", anchor=False)
        if (stored := stored_hash()) is None:
            if is_loopback(settings().host):
                st.write("If this server runs on your own computer, open the whole address that it printed.")
            st.write("For visitors from elsewhere, this page needs a password. Set one in the server's terminal:")
            st.code("partwise study password", language=None)
        else:
            st.write(reason)
            _ask_password(stored)
            cookies.reload_on_change(_cookie_name())  # one browser has one sign-in, so one sign-out ends it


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
    for each in {token(), cookies.read(_cookie_name())} - {""}:
        sign_ins.end(connect(), each)


def keep_signed_out() -> None:
    """Now, and whenever someone comes back to this tab after a sign-in in another."""
    sign_out()
    cookies.on_change(_cookie_name(), partial(sign_ins.end, connect()))


def remember() -> None:
    """Puts the sign-in into a cookie, so that a reload keeps it."""
    cookies.keep(_cookie_name(), token())


def _begin() -> None:
    st.session_state[TOKEN] = sign_ins.begin(connect())


def token() -> str:
    return st.session_state.get(TOKEN) or cookies.read(_cookie_name())


def _cookie_name() -> str:
    """Browsers share cookies among the ports of one host."""
    return f"partwise-researcher-{urlsplit(st.context.url or '').port or 'default'}"


def stored_hash() -> str | None:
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
