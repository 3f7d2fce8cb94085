"""The Studies page."""

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.storage import studies
from partwise.study.storage.database import connect
from partwise.study.storage.location import may_hold_studies
from partwise.study.storage.studies import Study
from partwise_dashboard.server import access, sign_in
from partwise_dashboard.views import actions
from partwise_dashboard.views.studies import downloads, edit_tab, preview, results, run_tab, setup, study_picker
from partwise_dashboard.widgets import plain

TABS = {
    "Run": run_tab.render,
    "Preview": preview.render,
    "Edit": edit_tab.render,
    "Results": results.render,
    "Export": downloads.render,
}


def render() -> None:
    try:
        if not access.require_owner("Studies and their results need the password."):
            return
        st.title("Studies", anchor=False)
        st.caption("Ask people which parts matter to them, or which explanation helps them spot a wrong verdict.")
        known = studies.every(connect()) if may_hold_studies() else []
        with st.container(horizontal=True, vertical_alignment="bottom"):
            study = study_picker.choose_study(known) if known else None
            _show_account(study)
        with st.container():
            actions.show_told()
        if study:
            _show_study(study)
        else:
            setup.render()
    except PartwiseError as error:
        st.error(plain(str(error)))


def _show_account(study: Study | None) -> None:
    if not access.has_password():
        return
    with st.popover("Password"):
        if sign_in.choose_password("Change the password"):
            study_picker.open_study(study, "The password is changed. Everyone else is signed out.")
    if st.button("Sign out"):
        sign_in.sign_out()
        st.rerun()


def _show_study(study: Study) -> None:
    tabs = st.tabs(list(TABS), key="study-tab", on_change="rerun", bind="query-params")
    for tab, show in zip(tabs, TABS.values(), strict=True):
        if tab.open:
            with tab:
                with st.container():
                    if show is not edit_tab.render and edit_tab.form_of(study).changes:
                        st.warning("Your changes on the Edit tab are not saved yet. Save or discard them there.")
                show(study)
