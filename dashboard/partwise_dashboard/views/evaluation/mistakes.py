"""The sections on where the model goes wrong. Each figure leads to its photos."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

from partwise.charts import evaluation as charts
from partwise.charts import tables
from partwise.charts.exports import Table
from partwise.evaluation import confidence
from partwise.evaluation.published import PUBLISHED
from partwise.evaluation.report import Report
from partwise.evaluation.wording import wording
from partwise_dashboard.session.state import View
from partwise_dashboard.views.evaluation.paper import credit_paper
from partwise_dashboard.views.gallery.filters import open_photos
from partwise_dashboard.widgets import blocks, plain


def show_accuracy(view: View, report: Report) -> None:
    card, (left, right) = view.model.card, st.columns(2, gap="large")
    paper = PUBLISHED.get(card.dataset)
    with left:
        blocks.chart(charts.accuracy(card, report, paper))
        credit_paper(view)
    with right:
        _show_certainty(report)
        blocks.short_table(wording(report).headline, tables.accuracy(card, report, paper))


def show_classes(view: View, report: Report) -> None:
    card, (left, right) = view.model.card, st.columns(2, gap="large")
    with left:
        label = _clicked(charts.class_accuracy(card, report), "hardest", "Click a bar to see its photos.")
    with right:
        by_class = tables.classes(card, report)
        if (row := _long_table("How does each class do?", list(by_class.values()), "classes")) is not None:
            label = list(by_class)[row]
    if label is not None:
        open_photos(view, label=label)


def _show_certainty(report: Report) -> None:
    if report.distillation:
        st.markdown("\n".join(f"- {plain(sentence)}" for sentence in report.distillation.sentences[1:]))
        st.markdown(plain(f"The black box learnt from the same answers. {report.black_box.sentence}"))
        return
    sentences = [confidence.summary(report.confusion, f"On the {report.images:,} test photos")]
    if crossed := report.cross_validation:
        how = f"In {crossed.folds}-fold cross-validation on {confidence.overall(crossed.confusion).images:,} photos"
        sentences.append(confidence.summary(crossed.confusion, how))
    if report.duplicates and (without := report.accuracy_without_duplicates) is not None:
        sentences.append(f"Without the {report.duplicates} copies or near copies of training photos: {without:.1%}.")
    st.markdown(plain(" ".join(sentences)))
    st.markdown(plain(f"{report.black_box.sentence} The black box is {report.black_box.method}."))


def show_calibration(view: View, report: Report) -> None:
    with st.columns(2, gap="large")[0]:
        if (bin := _clicked(charts.calibration(report), "calibration", "Click a dot to see its photos.")) is not None:
            open_photos(view, bin=bin)
    st.markdown(f"The probability that it gives is off by {100 * report.calibration.error:.1f} points on average.")
    st.markdown(f"The unfamiliar warning appears on {report.unfamiliar_rate:.1%} of test photos.")
    if (rate := report.left_out_warning_rate) is not None:
        st.markdown(f"Fitted without a tenth of the classes, it appears on {rate:.1%} of theirs.")


def show_confusion(view: View, report: Report) -> None:
    card, (left, right) = view.model.card, st.columns([2, 3], gap="large")
    confusions, pair, mistake = tables.confusions(card, report), None, wording(report).mistake
    with left:
        if not confusions:
            st.markdown(f"There was no {mistake} on any test photo.")
        elif (row := _long_table(f"Which {mistake}s are commonest?", [*confusions.values()], "confusions")) is not None:
            pair = list(confusions)[row]
    with right:
        if (cell := _clicked(charts.confusion(card, report), "matrix", "Click a cell to see its photos.")) is not None:
            pair = divmod(cell, len(card.classes))
    if pair:
        open_photos(view, label=pair[0], verdict=pair[1])


def _clicked(figure: go.Figure, key: str, hint: str) -> Any:
    """Draws the chart. Gives the `customdata` of the point that has just been clicked, or None."""
    points = blocks.chart(figure, key, clickable=True)
    blocks.note(hint)
    return next((point["customdata"] for point in points if "customdata" in point), None)


def _long_table(title: str, rows: Table, key: str) -> int | None:
    """It scrolls and sorts. Gives the row whose button has just been clicked.

    A selection would not do: Tab makes one, and a second click on the same cell makes none.
    """
    blocks.question(title)
    buttons = st.column_config.ButtonColumn(width=60, pinned=True, type="tertiary", key=key)
    st.dataframe([{"See": ":material/photo_library:", **row} for row in rows], column_config={"See": buttons})
    blocks.save_table(title, rows)
    return click.row if (click := st.session_state.get(key)) else None
