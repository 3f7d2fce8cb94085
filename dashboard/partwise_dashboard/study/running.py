"""The Run tab: open and close a study, share its link, and watch people take part."""

from urllib.parse import urljoin

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import records, studies
from partwise.study.storage.database import connect
from partwise.study.storage.records import Participant
from partwise.study.storage.studies import Status, Study
from partwise_dashboard.study import sign_in
from partwise_dashboard.study.visitor import LINK_PARAMETER, explain_failure
from partwise_dashboard.text import plain

REFRESH_SECONDS = 3

STATUS = {
    Status.DRAFT: ":gray-badge[Draft] Nobody can take part yet.",
    Status.OPEN: ":green-badge[Open] People can take part, and every other page needs the password.",
    Status.CLOSED: ":orange-badge[Closed] No more answers are taken.",
}


def render(study: Study) -> None:
    st.markdown(STATUS[study.status])
    _show_switch(study)
    _show_link(study)
    st.fragment(_show_progress, run_every=REFRESH_SECONDS if study.status == Status.OPEN else None)(study)
    protocol = study.protocol
    st.caption(
        f"{plain(protocol.model)}, on {protocol.image_source}. Seed: {protocol.design.seed}. "
        f"Images per person: {protocol.design.images_per_person}."
    )


def _show_switch(study: Study) -> None:
    if study.status == Status.OPEN:
        clicked, status = st.button("Close the study"), Status.CLOSED
    elif sign_in.has_password():
        clicked, status = st.button("Open the study", type="primary"), Status.OPEN
    else:
        st.write("Choose a password first. It keeps participants out of every other page.")
        clicked, status = sign_in.choose_password("Set the password and open the study"), Status.OPEN
    if clicked:
        studies.set_status(connect(), study, status)
        st.rerun()


def _show_link(study: Study) -> None:
    st.subheader("Link for participants", anchor=False)
    st.code(urljoin(st.context.url or "/", f"./?{LINK_PARAMETER}={study.token}"), None, wrap_lines=True)
    st.caption("On Prolific, give this link and choose URL parameters. Prolific adds its own to it.")


def _show_progress(study: Study) -> None:
    try:
        if not sign_in.may_manage():  # a fragment reruns alone, without the page's own check
            st.rerun()
        people = records.people(connect(), study)
    except PartwiseError as error:
        st.error(explain_failure(error))
        return
    st.subheader("Progress", anchor=False)
    with st.container(horizontal=True):
        for name, count in records.counts(people).items():
            st.metric(name.capitalize(), count, border=True)
    if people:
        columns = {"Progress": st.column_config.ProgressColumn(min_value=0, max_value=1, format="percent")}
        st.dataframe([_row(person) for person in people], column_config=columns)


def _row(person: Participant) -> dict[str, object]:
    return {
        "Participant": person.pseudonym,
        "Progress": person.progress,
        "Minutes": round(person.seconds / 60, 1),
        "Failed checks": person.failed_checks,
        "Note": "withdrawn" if person.withdrawn else "excluded" if person.excluded else "",
    }
