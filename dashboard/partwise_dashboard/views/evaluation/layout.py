"""What the sections draw with."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

from partwise.charts.exports import Table
from partwise.evaluation.published import PUBLISHED
from partwise_dashboard.session.state import View
from partwise_dashboard.widgets import blocks, downloads
from partwise_dashboard.widgets.text import plain


def side_by_side(*figures: go.Figure) -> None:
    columns = st.columns(2, gap="large")
    for number, figure in enumerate(figures):
        with columns[number % 2]:
            blocks.chart(figure)


def credit_paper(view: View) -> None:
    if published := PUBLISHED.get(view.model.card.dataset):
        blocks.note(f"Grey figures are those of the paper that the method comes from, in its {published.tables}.")


def clicked(figure: go.Figure, key: str, hint: str) -> Any:
    """Draws the chart. Gives the `customdata` of the point that has just been clicked, or None."""
    points = blocks.chart(figure, key, clickable=True)
    blocks.note(hint)
    return next((point["customdata"] for point in points if "customdata" in point), None)


def short_table(title: str, rows: Table, help: str | None = None) -> None:
    blocks.question(title, help)
    st.table([{name: plain(str(cell)) for name, cell in row.items()} for row in rows], hide_index=True)
    downloads.under_table(title, rows)


def long_table(title: str, rows: Table, key: str) -> int | None:
    """It scrolls and sorts. Gives the row whose button has just been clicked.

    A selection would not do: Tab makes one, and a second click on the same cell makes none.
    """
    blocks.question(title)
    buttons = st.column_config.ButtonColumn(width=60, pinned=True, type="tertiary", key=key)
    st.dataframe([{"See": ":material/photo_library:", **row} for row in rows], column_config={"See": buttons})
    downloads.under_table(title, rows)
    return click.row if (click := st.session_state.get(key)) else None
