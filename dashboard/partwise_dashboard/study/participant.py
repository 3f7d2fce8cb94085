"""What a study's link shows. The database and the address hold all state, so any reload resumes."""

from functools import partial

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import studies, visits
from partwise.study.storage.database import connect
from partwise.study.storage.location import may_hold_studies
from partwise.study.storage.studies import Status, Study
from partwise.study.storage.visits import Visit
from partwise_dashboard.study.screens import show_consent, show_notice, show_thanks
from partwise_dashboard.study.step import show_step
from partwise_dashboard.study.visitor import LINK_PARAMETER, explain_failure

RESUME_PARAMETER = "resume"
NEW_TOKEN = "study-new-token"
FAILURE = "study-failure"

# Of the dashboard's header, participants need only the notice of a lost connection.
BARE_PAGE = """<style>
[data-testid="stMainMenu"] { display: none; }
[data-testid="stHeader"], [data-testid="stToolbar"] { background: none; pointer-events: none; }
[data-testid="stMainBlockContainer"] { max-width: 62rem; padding: 1.25rem 1rem 3rem; }
</style>"""


def render(link_token: str) -> None:
    st.html(BARE_PAGE)
    study = studies.by_token(connect(), link_token) if may_hold_studies() else None
    if study is None:
        return show_notice("This link leads to no study", "Check that you copied all of it.")
    visit = _find_visit(study)
    if visit is None:
        return _invite(study)
    if visit.withdrawn:
        show_notice("You have withdrawn", "Your answers have been deleted. You can close this page.")
    elif visit.step is None:
        show_thanks(study.protocol.design)
    elif study.status != Status.OPEN:
        _show_not_open(study)
    else:
        show_step(study, visit.step, visit.position, visit.length, partial(_store, visit))
    if failure := st.session_state.pop(FAILURE, None):
        st.error(failure)
    _offer_ways_out(study, visit)


def _find_visit(study: Study) -> Visit | None:
    token = st.query_params.get(RESUME_PARAMETER, "")
    return visits.find(connect(), study, token, visits.prolific_ids(st.query_params.to_dict()))


def _invite(study: Study) -> None:
    if study.status != Status.OPEN:
        return _show_not_open(study)
    # Drawn before the click, so that both halves of a double click enrol the same person.
    token = st.session_state.setdefault(f"{NEW_TOKEN}-{study.id}", studies.new_token())
    if show_consent(study.protocol.design):
        visit = visits.enrol(connect(), study, token, visits.prolific_ids(st.query_params.to_dict()))
        st.query_params[RESUME_PARAMETER] = visit.token
        st.rerun()


def _show_not_open(study: Study) -> None:
    if study.status == Status.DRAFT:
        show_notice("This study has not opened yet", "Please come back to this link later.")
    else:
        show_notice("This study is closed", "It takes no more answers. Thank you for your interest.")


def _store(visit: Visit, position: object, value: object, seconds: object) -> None:
    try:
        visits.answer(connect(), visit, position, value, seconds)
    except PartwiseError as error:
        st.session_state[FAILURE] = f"That answer is not saved yet. {explain_failure(error)}"


def _offer_ways_out(study: Study, visit: Visit) -> None:
    st.divider()
    with st.container(horizontal=True):
        if visit.step is None:
            _offer_fresh_start(study)
        if not visit.withdrawn:
            with st.popover("Leave the study" if visit.step else "Withdraw", type="tertiary"):
                _offer_withdrawal(visit)
                if visit.step:
                    st.write("Or keep the answers so far, and hand this computer to someone else.")
                    _offer_fresh_start(study)


def _offer_withdrawal(visit: Visit) -> None:
    st.write("Withdrawing deletes all your answers, and cannot be undone.")
    if st.button("Withdraw and delete my answers"):
        visits.withdraw(connect(), visit)
        st.rerun()


def _offer_fresh_start(study: Study) -> None:
    if st.button("Next participant"):
        st.session_state.clear()
        st.query_params.from_dict({LINK_PARAMETER: study.token})
        st.rerun()
