"""What training found wrong with a model, and the photos that show it."""

import streamlit as st

from partwise.checkpoint.folder import MARK_SHEET, SHORTCUT_SHEET, picture_path
from partwise.images import data_url, load_photo
from partwise_dashboard.server import models
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain


def show(model_key: str, unfolded: bool = False) -> None:
    """Only what the verdicts still follow is an alarm."""
    report, folder = models.report(model_key), models.available()[model_key]
    for caution in report.cautions:
        blocks.warning(caution)
    for shortcut in report.shortcuts:
        if shortcut.sentence not in report.cautions:
            tell = st.success if shortcut.mended else st.info if shortcut.kind == "mark" else st.caption
            tell(plain(shortcut.sentence))
    if sheets := [path for name in (MARK_SHEET, SHORTCUT_SHEET) if (path := picture_path(folder, name)).is_file()]:
        with st.expander("The photos that show it", expanded=unfolded):
            for sheet in sheets:
                blocks.picture(data_url(load_photo(sheet, 1600)), "Photos that show the shortcut", "60vh")
