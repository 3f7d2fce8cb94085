"""Buttons that save the chart or table above them. The browser makes the files, so a click never reaches the server."""

import html
from functools import cache
from pathlib import Path
from urllib.parse import quote

import plotly.graph_objects as go
import streamlit as st

from partwise.charts import exports
from partwise.charts.exports import Table
from partwise.disk.tables import csv_file


def under_chart(figure: go.Figure) -> None:
    _show(exports.as_typed(figure.layout.title.text or "Chart"), SVG="", PNG="", CSV=_csv(exports.numbers(figure)))


def under_bars(title: str, table: Table) -> None:
    """For bars that are drawn as HTML. `table` holds their numbers."""
    _show(title, SVG="", PNG="", CSV=_csv(table))


def under_table(title: str, table: Table) -> None:
    _show(title, CSV=_csv(table), LaTeX=exports.latex(table))


def _csv(table: Table) -> str:
    return csv_file([*table[:1], *(row.values() for row in table)]).decode()


def _show(title: str, **contents: str) -> None:
    """The buttons hold the text of each format, but for the pictures."""
    buttons = "".join(
        f'<button type="button" aria-label="{format} of: {html.escape(title)}" data-title="{quote(title)}" '
        f'data-contents="{quote(text)}">{format}</button>'
        for format, text in contents.items()
    )
    st.html(f'<div class="downloads">Save as {buttons}</div>{_script()}', unsafe_allow_javascript=True)


@cache
def _script() -> str:
    script = Path(__file__).with_name("saving.js").read_text(encoding="utf-8")
    # As a data URL, since the sanitiser drops a script whose text has tags in it.
    return f'<script>window.partwiseSaving ??= import("data:text/javascript,{quote(script)}")</script>'
