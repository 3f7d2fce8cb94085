"""The section that asks whether the model cheats."""

import streamlit as st

from partwise.charts import tables
from partwise.evaluation.findings import read_audit
from partwise.evaluation.report import Report
from partwise_dashboard.server import access
from partwise_dashboard.session.state import View
from partwise_dashboard.views import commands
from partwise_dashboard.views.evaluation.layout import short_table
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain


def show(view: View, report: Report) -> None:
    if (found := read_audit(view.model.folder, view.model.card, users=access.is_owner())) is None:
        st.markdown("This model has not been checked yet. This command checks it; then reload the page.")
        st.code(commands.evaluate(view, "--audit"), language=None, wrap_lines=True)
        return
    left, right = st.columns(2, gap="large")
    with left, st.container(key="conclusion"):
        st.markdown(plain(found.conclusion))
        blocks.note(found.method)
    with right:
        short_table("What happens when the photos are changed?", tables.audit(found))
