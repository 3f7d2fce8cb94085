"""The page itself. It reads the per-image table alone, so no click runs the backbone."""

from functools import partial

import numpy as np
import streamlit as st

from partwise.charts import evaluation as charts
from partwise.evaluation.selection import blame
from partwise.evaluation.table import ImageTable
from partwise_dashboard import blocks
from partwise_dashboard.state import View
from partwise_dashboard.text import plain
from partwise_dashboard.views import choosing, commands, crops
from partwise_dashboard.views.gallery import filters, grid
from partwise_dashboard.views.gallery.results import Results, results

BLAME = "A part's blame is how far it put the likeliest wrong class ahead of the true one."


def render() -> None:
    view = choosing.page_top("Gallery")
    found = results(view.key)
    with st.container():
        _show_what_is_missing(view, found)
    if not found.table.names:
        return
    rows = filters.choose(view, found.table).rows(found.table, view.model.tree)
    shown = rows[[found.photos[row] is not None for row in rows]] if len(rows) else rows
    if isinstance(found.table, ImageTable) and len(rows):
        photos, summary = st.columns([5, 2], gap="medium")
        with summary:
            _show_blame(view, found.table, rows)
    else:
        photos = st.container()
    with photos:
        blocks.note(_count(found, rows, len(shown)))
        if len(shown):
            grid.show(view, found, shown)


def _show_what_is_missing(view: View, found: Results) -> None:
    crops.have_data(view)
    if not isinstance(found.table, ImageTable):
        lack = "This model has no per-image table yet, so there is no blame and no confidence to show."
    elif found.unlisted:
        lack = f"{found.unlisted:,} of the test images are new or relabelled since the table was made."
    else:
        return
    st.info(plain(f"{lack} This command makes the table; then reload the page."), icon=":material/table:")
    st.code(commands.evaluate(view), language=None, wrap_lines=True)


def _count(found: Results, rows: np.ndarray, shown: int) -> str:
    count = f"{len(rows):,} test image{'s' * (len(rows) != 1)}, {found.table.wrong[rows].sum():,} wrong."
    return count + f" This server can show {f'{shown:,}' if shown else 'none'} of them." * (shown < len(rows))


def _show_blame(view: View, table: ImageTable, rows: np.ndarray) -> None:
    card, shared_out = view.model.card, blame(table, rows)
    with st.container(key="blame"):
        st.markdown(plain(shared_out.sentence(card)))
        blocks.chart(charts.blame(card, shared_out))
        unit = "log-odds" if view.model.network.head.mixing.additive else "probability"
        blocks.note(f"{BLAME} The bars add up to the mean margin, {shared_out.margin:+.2f} in {unit}.")
    rows_as_csv = partial(table.to_csv, card, rows)
    st.download_button("Download these rows", rows_as_csv, "images.csv", "text/csv", on_click="ignore")
