"""The Run tab: plan, open and close a study, share its link, and watch people take part."""

from collections.abc import Sequence

import streamlit as st

from partwise.study.arms import arm_named
from partwise.study.storage import records, studies
from partwise.study.storage.database import connect
from partwise.study.storage.records import Participant
from partwise.study.storage.studies import Status, Study
from partwise_dashboard.server import access, sign_in
from partwise_dashboard.views.studies import downloads, edit_tab, study_picker, withdrawal
from partwise_dashboard.views.studies.design_form import SHARED_COMPUTER, SHARED_COMPUTER_HELP
from partwise_dashboard.visitor import link_problem, link_to
from partwise_dashboard.widgets import plain

STATUS = {
    Status.DRAFT: ":gray-badge[Draft] Nobody can take part yet.",
    Status.OPEN: ":green-badge[Open] People can take part, and every other page needs the password.",
    Status.CLOSED: ":orange-badge[Closed] No more answers are taken.",
}
NOT_SCRUBBED = (
    "Deleted answers are not yet overwritten on disk. Close any other program that has the database open, "
    "check that the disk has room, and reload this page."
)


def render(study: Study) -> None:
    st.markdown(STATUS[study.status])
    _show_switch(study)
    _show_link(study)
    if study.status != Status.DRAFT:
        study_picker.follow(study, _show_progress)
        withdrawal.offer_on_behalf(study)
    downloads.offer_private(study)
    if not connect().scrub():
        st.warning(NOT_SCRUBBED)
    protocol = study.protocol
    st.caption(
        f"A study of {protocol.design.kind}. {plain(protocol.model)}, on {protocol.image_source}. "
        f"Seed: {protocol.design.seed}. Photos per person: {protocol.design.images_per_person}."
    )


def _show_switch(study: Study) -> None:
    key = f"switch-{study.status}-{study.token}"
    if study.status == Status.OPEN:
        clicked, status = st.button("Close the study", key=key), Status.CLOSED
    elif study.status == Status.DRAFT and edit_tab.form_of(study).changes:  # opening would lose them
        st.button("Open the study", disabled=True, key=key)
        return
    elif access.has_password():
        clicked, status = st.button("Open the study", type="primary", key=key), Status.OPEN
    else:
        st.write("Choose a password first. It keeps participants out of every other page.")
        clicked, status = sign_in.choose_password("Set the password and open the study"), Status.OPEN
    if clicked:
        studies.set_status(connect(), study, status)
        st.rerun()


def _show_link(study: Study) -> None:
    link, shared = link_to(study.token), study.protocol.design.shared_computer
    st.subheader("Link for participants", anchor=False)
    st.code(link, None, wrap_lines=True)
    if problem := link_problem(link):
        st.warning(problem)
    else:
        st.caption("On Prolific, give this link and choose URL parameters. Prolific adds its own to it.")
    if not (study.protocol.design.completion or shared):
        st.warning("Prolific requires a completion code, and this study has none. Add one on the Edit tab.")
    if st.toggle(SHARED_COMPUTER, shared, f"shared-{shared}-{study.token}", SHARED_COMPUTER_HELP) != shared:
        studies.edit(connect(), study, shared_computer=not shared)
        st.rerun()


def _show_progress(people: Sequence[Participant]) -> None:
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
        **({"Arm": arm_named(person.arm).title} if person.arm else {}),
        "Progress": person.progress,
        "Minutes": round(person.seconds / 60, 1),
        "Failed checks": person.failed_checks,
        "Note": "withdrawn" if person.withdrawn else "excluded" if person.excluded else "",
    }
