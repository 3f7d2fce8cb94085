"""The dashboard's entry point, which Streamlit runs on every visit and click."""

import pandas  # noqa: F401  # Plotly uses it as soon as any thread starts to import it, so finish that first
import streamlit as st

from partwise.errors import PartwiseError
from partwise_dashboard import access, navigation, turns
from partwise_dashboard.text import plain

st.set_page_config(page_title="Partwise", page_icon=navigation.ICON, layout="wide")
if access.admit():
    try:
        with turns.drawing_a_page():
            navigation.run()
    except PartwiseError as error:
        st.error(plain(str(error)))
