"""The researcher's password: asking for it, and setting it."""

import threading
import time

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import password
from partwise.study.storage.database import connect
from partwise.study.storage.location import may_hold_studies
from partwise_dashboard.study.visitor import may_be_remote
from partwise_dashboard.text import plain

SIGNED_IN_WITH = "researcher-password-hash"  # so that a new password signs everyone else out
PAUSE_SECONDS = 1.0

_one_guess_at_a_time = threading.Lock()


def has_password() -> bool:
    return _stored_hash() is not None


def may_manage() -> bool:
    """Without a password, only someone at the server's own machine."""
    stored = _stored_hash()
    return not may_be_remote() if stored is None else st.session_state.get(SIGNED_IN_WITH) == stored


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
        st.session_state[SIGNED_IN_WITH] = password.set_password(connect(), first)
    except PartwiseError as error:
        st.error(plain(str(error)))
        return False
    return True


def sign_out() -> None:
    st.session_state.pop(SIGNED_IN_WITH, None)


def _stored_hash() -> str | None:
    return password.stored_hash(connect()) if may_hold_studies() else None


def _ask_password(stored: str) -> None:
    with st.form("sign-in", border=False, clear_on_submit=True):
        guess = st.text_input("Researcher's password", type="password", autocomplete="current-password")
        if not st.form_submit_button("Sign in", type="primary"):
            return
    if _is_right(guess, stored):
        st.session_state[SIGNED_IN_WITH] = stored
        st.rerun()
    st.error("That is not the password.")


def _is_right(guess: str, stored: str) -> bool:
    """Slows guessing for the whole server, since a guesser can open any number of pages."""
    with _one_guess_at_a_time:
        right = password.matches(guess, stored)
        if not right:
            time.sleep(PAUSE_SECONDS)
    return right
