"""What is drawn on every visit and click: a study, the way in, or the dashboard's pages."""

import pandas  # noqa: F401  # Plotly uses it as soon as any thread starts to import it, so finish that first
import streamlit as st

from partwise.errors import PartwiseError
from partwise_dashboard import navigation
from partwise_dashboard.server import access, turns
from partwise_dashboard.visitor import LINK_PARAMETER, explain_failure
from partwise_dashboard.widgets import components


def render() -> None:
    st.set_page_config(page_title="Partwise", page_icon=navigation.ICON, layout="wide")
    components.run_once("translation.js")
    try:
        if LINK_PARAMETER in st.query_params:
            from partwise_dashboard.views.studies import participant

            participant.render()
        elif access.admit():
            with turns.drawing_a_page():
                navigation.run()
    except PartwiseError as error:  # without the database nobody can be told apart, so nobody gets in
        st.error(explain_failure(error))
        st.button("Try again")
