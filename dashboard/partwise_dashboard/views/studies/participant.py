"""What a study's link shows. The database and the address hold a participant's place, so any reload resumes.

A cookie holds it too, so that the bare link starts no second session in the same browser. On a shared computer
the cookie may be anyone's, so it never leads into a session, and the next person to start ends that one.
"""

from functools import partial
from urllib.parse import parse_qsl

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import studies, visits
from partwise.study.storage.database import connect
from partwise.study.storage.location import may_hold_studies
from partwise.study.storage.studies import Status, Study
from partwise.study.storage.tokens import digest, new_token
from partwise.study.storage.visits import Visit
from partwise_dashboard.server import sign_in
from partwise_dashboard.views.studies import withdrawal
from partwise_dashboard.views.studies.screens import show_consent, show_declined, show_notice, show_step, show_thanks
from partwise_dashboard.visitor import LINK_PARAMETER, explain_failure
from partwise_dashboard.widgets import cookies

RESUME_PARAMETER = "resume"
NEW_TOKEN = "study-new-token"
DECLINED = "study-declined"
FAILURE = "study-failure"
REMEMBER_DAYS = 180

# Of the dashboard's header, participants need only the notice of a lost connection.
BARE_PAGE = """<style>
[data-testid="stMainMenu"] { display: none; }
[data-testid="stHeader"], [data-testid="stToolbar"] { background: none; pointer-events: none; }
[data-testid="stMainBlockContainer"] { max-width: 62rem; padding: 1.25rem 1rem 3rem; }
</style>"""


def render() -> None:
    st.html(BARE_PAGE)
    link_token = _parameters()[LINK_PARAMETER]
    study = studies.by_token(connect(), link_token) if may_hold_studies() else None
    if study is None:
        return show_notice("This link leads to no study", "Check that you copied all of it.")
    if study.protocol.design.shared_computer:
        sign_in.keep_signed_out()  # or Back would lead a participant to the researcher's pages
    visit = visits.find(connect(), study, st.query_params.get(RESUME_PARAMETER, ""), _prolific_ids())
    if visit is None:
        _receive(study)
    elif visit.handed_over:
        _go_to_start(study)
    else:
        _show_visit(study, visit)


def _parameters() -> dict[str, str]:
    """With those that follow a second "?", as Prolific's do when they are pasted on to the link."""
    given = st.query_params.to_dict()
    token, _, pasted = given[LINK_PARAMETER].partition("?")
    return dict(parse_qsl(pasted)) | given | {LINK_PARAMETER: token}


def _prolific_ids() -> dict[str, str]:
    return visits.prolific_ids(_parameters())


def _cookie(study: Study) -> str:
    return f"partwise-study-{digest(study.token)[:12]}"


def _receive(study: Study) -> None:
    """Someone whose address names no session. With a new Prolific ID they are new, whatever the browser recalls."""
    # Drawn before the click, so that both halves of a double click enrol the same person.
    key = f"{NEW_TOKEN}-{study.token}-{_prolific_ids().get('PROLIFIC_PID')}"
    if own := visits.find(connect(), study, st.session_state.setdefault(key, new_token()), {}):
        if not own.handed_over:
            return _enter(st.session_state[key])
        st.session_state[key] = new_token()
    remembered, shared = cookies.read(_cookie(study)), study.protocol.design.shared_computer
    earlier = visits.find(connect(), study, remembered, {})
    if earlier and not (earlier.handed_over or shared or _prolific_ids()):
        return _enter(remembered) if earlier.withdrawn else _offer_to_resume(earlier)
    if study.status == Status.OPEN:
        _invite(study, st.session_state[key], earlier if shared else None)
    else:
        _show_not_open(study)
    if study.status != Status.DRAFT:
        withdrawal.offer_by_code(study)
    cookies.reload_on_change(_cookie(study))


def _invite(study: Study, token: str, predecessor: Visit | None) -> None:
    if st.session_state.get(DECLINED):
        show_declined(bool(_prolific_ids()))
        st.button("Back to the study", on_click=st.session_state.pop, args=(DECLINED, None))
    elif show_consent(study.protocol.design, on_decline=partial(st.session_state.update, {DECLINED: True})):
        if predecessor:
            visits.hand_over(connect(), predecessor)
        _enter(visits.enrol(connect(), study, token, _prolific_ids()).token)


def _offer_to_resume(visit: Visit) -> None:
    progress = "was started" if visit.step else "was completed"
    show_notice("Welcome back", f"This study {progress} in this browser. Each person takes part once.")
    if st.button("Continue where I left off", type="primary"):
        _enter(visit.token)


def _enter(token: str) -> None:
    st.query_params[RESUME_PARAMETER] = token
    st.rerun()


def _go_to_start(study: Study) -> None:
    st.query_params.from_dict({LINK_PARAMETER: study.token})
    st.rerun()


def _show_visit(study: Study, visit: Visit) -> None:
    if visit.withdrawn:
        withdrawal.show_withdrawn(visit)
        return _offer_hand_over(study, visit)
    if visit.step is None:
        show_thanks(study.protocol.design)
    elif study.status != Status.OPEN:
        _show_not_open(study)
    else:
        show_step(study, visit.step, visit.position, visit.length, digest(visit.token)[:16], partial(_store, visit))
    with st.container():
        if failure := st.session_state.pop(FAILURE, None):
            st.error(failure)
    st.divider()
    _offer_ways_out(study, visit)
    cookies.keep(_cookie(study), visit.token, REMEMBER_DAYS)


def _show_not_open(study: Study) -> None:
    if study.status == Status.DRAFT:
        show_notice("This study has not opened yet", "Please come back to this link later.")
    else:
        show_notice("This study is closed", "It takes no more answers. Thank you for your interest.")


def _store(visit: Visit, sent: dict[str, object]) -> None:
    try:
        visits.answer(connect(), visit, sent.get("position"), sent.get("value"), sent.get("seconds"))
    except PartwiseError as error:
        st.session_state[FAILURE] = f"That answer is not saved yet. {explain_failure(error)}"


def _offer_ways_out(study: Study, visit: Visit) -> None:
    with st.container():
        if visit.step is None or visit.position == 0:
            withdrawal.tell_of_code(study, visit)
    with st.container(horizontal=True):
        if visit.step is None:
            _offer_hand_over(study, visit)
        with st.popover("Leave the study" if visit.step else "Withdraw", type="tertiary"):
            withdrawal.offer(visit)
            if visit.step and visit.position:
                withdrawal.tell_of_code(study, visit)
            if visit.step and study.protocol.design.shared_computer:
                st.write("Or keep the answers so far, and hand this computer to someone else. You cannot come back.")
                _offer_hand_over(study, visit)


def _offer_hand_over(study: Study, visit: Visit) -> None:
    if study.protocol.design.shared_computer and st.button("Next participant"):
        visits.hand_over(connect(), visit)
        _go_to_start(study)
