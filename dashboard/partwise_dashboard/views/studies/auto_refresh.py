"""Keeping an open tab true: to the study as it goes on, and to whether its reader is still signed in."""

from collections.abc import Callable, Sequence

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import records
from partwise.study.storage.database import connect
from partwise.study.storage.records import Participant
from partwise.study.storage.studies import Study
from partwise_dashboard.server import access
from partwise_dashboard.visitor import explain_failure

REFRESH_SECONDS = 3


def follow(study: Study, show: Callable[[Sequence[Participant]], object], seconds: int = REFRESH_SECONDS) -> None:
    """Calls `show` with the study's people, again and again. People withdraw from closed studies too."""

    @st.fragment(run_every=seconds)
    def refresh() -> None:
        try:
            if not access.is_owner():  # a fragment reruns alone, without the page's own check
                st.rerun()
            people = records.people(connect(), study)
        except PartwiseError as error:
            st.error(explain_failure(error))
        else:
            show(people)

    refresh()
