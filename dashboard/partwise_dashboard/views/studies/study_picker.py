"""Which study the researcher is looking at. The address holds it, so a reload keeps it."""

from collections.abc import Sequence

import streamlit as st

from partwise.study.storage.studies import Study
from partwise_dashboard.session.state import when_changed
from partwise_dashboard.widgets.text import plain

PARAMETER = "study-number"
CHOSEN = "study-chosen"
NEWS = "study-news"
NEW = "new"


def choose_study(known: Sequence[Study]) -> Study | None:
    """None for a new one."""
    by_number = {str(study.id): study for study in known}
    names = {number: f"{number}. {study.protocol.design.title}" for number, study in by_number.items()}
    names[NEW] = "New study…"
    wanted = st.query_params.get(PARAMETER, "")
    # Without a number, this tab stays on its study when somebody else creates one.
    candidates = (wanted, st.session_state.get(CHOSEN) if not wanted else None, *names)
    st.session_state[CHOSEN] = next(each for each in candidates if each in names)
    on_change = when_changed(CHOSEN, lambda number: st.query_params.update({PARAMETER: number}))
    chosen = st.selectbox("Study", names, format_func=names.__getitem__, key=CHOSEN, on_change=on_change)
    return by_number.get(chosen)


def open_study(study: Study | None, news: str, notes: Sequence[str] = ()) -> None:
    """Draws the page afresh, with this study or else the newest."""
    if study is None:
        st.query_params.pop(PARAMETER, None)
    else:
        st.query_params[PARAMETER] = str(study.id)
    st.session_state[NEWS] = news, notes
    st.rerun()


def show_news() -> None:
    news, notes = st.session_state.pop(NEWS, ("", ()))
    with st.container():
        if news:
            st.success(news)
        if notes:
            st.warning("\n".join(f"- {plain(sentence)}" for sentence in notes))
