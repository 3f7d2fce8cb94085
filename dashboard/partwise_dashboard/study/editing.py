"""The Edit tab: change a draft, and copy or delete any study."""

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.design import PRACTICE
from partwise.study.storage import records, studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Status, Study
from partwise_dashboard.study import choosing, design_form
from partwise_dashboard.visitor import explain_failure


def render(study: Study) -> None:
    if study.status == Status.DRAFT:
        _show_form(study)
    else:
        st.write("This study has been opened, so its design is fixed. To change it, edit a copy.")
    st.divider()
    with st.container(horizontal=True):
        if st.button("Copy as a new draft", key=f"copy-{study.token}"):
            draft = studies.copy(connect(), study)
            choosing.open_study(draft, f"This is a copy of study {study.id}, with a link of its own and no answers.")
        _offer_deletion(study)


def _show_form(study: Study) -> None:
    design, has_shares = study.protocol.design, bool(studies.items(connect(), study)[PRACTICE].shares)
    with st.form(f"edit-{study.token}", border=False, enter_to_submit=False):
        left, right = st.columns(2, gap="large")
        with left:
            procedure = design_form.choose_procedure(design, has_shares)
        with right:
            wording = design_form.choose_wording(design)
        if not st.form_submit_button("Save the draft", type="primary"):
            return
    try:
        choosing.open_study(studies.edit(connect(), study, **procedure, **wording), "The draft is saved.")
    except PartwiseError as error:
        st.error(explain_failure(error))


def _offer_deletion(study: Study) -> None:
    with st.popover("Delete"):
        if study.status == Status.OPEN:
            st.write("Close the study first.")
            return
        people = sum(not person.withdrawn for person in records.people(connect(), study))
        st.write(f"Deleting cannot be undone. People whose answers would go with it: {people}.")
        sure = not people or st.checkbox("I have exported what I need", key=f"sure-{study.token}")
        if st.button(f"Delete study {study.id}", disabled=not sure, key=f"delete-{study.token}"):
            studies.delete(connect(), study)
            choosing.open_study(None, f"Study {study.id} is deleted.")
