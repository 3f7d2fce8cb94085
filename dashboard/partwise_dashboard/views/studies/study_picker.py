"""The study that the researcher is looking at: choosing it, and keeping it true. A reload keeps it, by the address."""

from collections.abc import Callable, Sequence

import streamlit as st

from partwise.study.storage import records
from partwise.study.storage.database import connect
from partwise.study.storage.records import Participant
from partwise.study.storage.studies import Study
from partwise_dashboard.server import access
from partwise_dashboard.session.state import when_changed
from partwise_dashboard.views import actions
from partwise_dashboard.visitor import showing_failure

PARAMETER = "study-number"
CHOSEN = "study-chosen"
NEW = "new"
REFRESH_SECONDS = 3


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
    actions.tell(news, st.success)
    for note in notes:
        actions.tell(note, st.warning)
    st.rerun()


def follow(study: Study, show: Callable[[Sequence[Participant]], object], seconds: int = REFRESH_SECONDS) -> None:
    """Calls `show` with the study's people, again and again. People withdraw from closed studies too."""

    @st.fragment(run_every=seconds)
    def refresh() -> None:
        with showing_failure():
            if not access.is_owner():  # a fragment reruns alone, without the page's own check
                st.rerun()
            show(records.people(connect(), study))

    refresh()
