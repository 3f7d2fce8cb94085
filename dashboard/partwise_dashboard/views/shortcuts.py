"""What training found wrong with a model, and the photos that show it."""

import streamlit as st

from partwise.checkpoint.folder import SHORTCUT_SHEET
from partwise_dashboard import blocks, models


def show(model_key: str, unfolded: bool = False) -> None:
    report, sheet = models.report(model_key), models.available()[model_key] / SHORTCUT_SHEET
    for caution in report.cautions:
        blocks.warning(caution)
    if report.shortcuts and sheet.is_file():
        with st.expander("The photos that show it", expanded=unfolded):
            st.image(sheet, alt="Photos of each class, side by side")
