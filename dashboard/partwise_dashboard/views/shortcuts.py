"""What training found wrong with a model, and the photos that show it."""

import streamlit as st

from partwise.checkpoint.folder import SHORTCUT_SHEET, picture_path
from partwise.images import data_url, load_photo
from partwise_dashboard.server import models
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain


def show(model_key: str, unfolded: bool = False) -> None:
    report, sheet = models.report(model_key), picture_path(models.available()[model_key], SHORTCUT_SHEET)
    for caution in report.cautions:
        blocks.warning(caution)
    for shortcut in report.shortcuts:
        if shortcut.sentence not in report.cautions:  # it lies in the photos, but the model does not go by it
            st.info(plain(shortcut.sentence), icon=":material/info:")
    if report.shortcuts and sheet.is_file():
        with st.expander("The photos that show it", expanded=unfolded):
            blocks.picture(data_url(load_photo(sheet, 1600)), "Photos that show the shortcut", "60vh")
