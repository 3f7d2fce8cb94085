"""Withdrawing, at once or later with a code."""

import streamlit as st

from partwise.study.storage import visits
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Study
from partwise.study.storage.tokens import written_code
from partwise.study.storage.visits import Visit
from partwise_dashboard.views.studies.screens import RETURN_SUBMISSION, show_notice
from partwise_dashboard.visitor import link_to

WARNING = "Withdrawing deletes all your answers, and cannot be undone."


def offer(visit: Visit) -> None:
    st.write(WARNING)
    if st.button("Withdraw and delete my answers"):
        visits.withdraw(connect(), visit)
        st.rerun()


def show_withdrawn(visit: Visit) -> None:
    what_next = RETURN_SUBMISSION if visit.from_prolific else ""
    show_notice("You have withdrawn", f"Your answers have been deleted. {what_next}")


def tell_of_code(study: Study, visit: Visit) -> None:
    where = "" if study.protocol.design.shared_computer else f"enter it at `{link_to(study.token)}`, or "
    st.caption(
        f"You can withdraw later, even after the study has closed. Keep your withdrawal code, "
        f"**{written_code(visit.withdrawal_code or '')}**, and {where}give it to the researcher."
    )


def offer_by_code(study: Study) -> None:
    st.divider()
    with st.expander("Took part earlier, and want to withdraw?"), st.form("withdraw-by-code", border=False):
        typed = st.text_input("Your withdrawal code", max_chars=100, autocomplete="off")
        st.caption(WARNING)
        if not st.form_submit_button("Withdraw with this code"):
            return
        if visit := visits.find_by_code(connect(), study, typed):
            visits.withdraw(connect(), visit)
            show_withdrawn(visit)
        else:
            st.error("No answers have that code. It may be mistyped, or they may have been deleted already.")


def offer_on_behalf(study: Study) -> None:
    """For the researcher, whom someone has asked."""
    key = f"withdraw-{study.token}"
    with st.expander("Withdraw someone who asks you to"), st.form(key, border=False, clear_on_submit=True):
        typed = st.text_input("Their withdrawal code or Prolific ID", max_chars=200, autocomplete="off").strip()
        if not st.form_submit_button("Delete their answers for good"):
            return
        by_id = visits.find(connect(), study, "", visits.prolific_ids({"PROLIFIC_PID": typed}))
        if visit := by_id or visits.find_by_code(connect(), study, typed):
            visits.withdraw(connect(), visit)
            st.success("Their answers are deleted. Exports and backups that you saved earlier still hold them.")
        else:
            st.error("Nobody in this study has that code or ID.")
