"""The screens before and after a study's steps, shared by participants and the preview."""

from collections.abc import Callable

import streamlit as st

from partwise.study.design import Design, Kind
from partwise_dashboard.widgets.text import plain

RETURN_SUBMISSION = "Please return your submission on Prolific, so that it does not count against you."


def show_consent(design: Design, on_decline: Callable[[], None]) -> bool:
    """Whether the visitor has just agreed."""
    st.header(plain(design.title), anchor=False)
    st.text(design.consent, width="stretch")
    st.caption(
        "Nothing has been stored yet. If you agree, a cookie will keep your place, "
        "and you will get a code with which you can withdraw later."
    )
    with st.container(horizontal=True):
        agreed = st.button("I agree, start", type="primary")
        st.button("I do not agree", on_click=on_decline)
    return agreed


def show_declined(from_prolific: bool) -> None:
    show_notice("You are not taking part", f"Nothing has been stored. {RETURN_SUBMISSION if from_prolific else ''}")


def show_thanks(design: Design) -> None:
    st.header("Thank you", anchor=False)
    st.write("You have answered everything.")
    if design.completion.lower().startswith(("https://", "http://")):
        st.link_button("Confirm that you have finished", design.completion, type="primary")
    elif design.completion:
        st.write("Your completion code is:")
        st.code(design.completion, language=None, wrap_lines=True)
    if design.kind == Kind.USEFULNESS:
        st.write(
            "Half of these images were chosen because the computer gets them wrong. They do not show how good it is."
        )


def show_notice(heading: str, text: str) -> None:
    st.header(heading, anchor=False)
    st.write(text)
