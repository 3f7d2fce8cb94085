"""The sections on where the model goes wrong. Each figure leads to its photos."""

import streamlit as st

from partwise.charts import evaluation as charts
from partwise.charts import tables
from partwise.evaluation import confidence
from partwise.evaluation.published import PUBLISHED
from partwise.evaluation.report import Report
from partwise.evaluation.wording import wording
from partwise_dashboard.session.state import View
from partwise_dashboard.views.evaluation.layout import clicked, long_table, short_table
from partwise_dashboard.views.gallery.links import open_photos
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain

COMMONEST = 5  # confusions that get a button


def show_accuracy(view: View, report: Report) -> None:
    card, (left, right) = view.model.card, st.columns(2, gap="large")
    paper = PUBLISHED.get(card.dataset)
    with left:
        blocks.chart(charts.accuracy(card, report, paper))
        _show_certainty(report)
        short_table(f"{wording(report).score.capitalize()} on the test images", tables.accuracy(card, report, paper))
    with right:
        label = clicked(charts.class_accuracy(card, report), "hardest", "Click a bar to see its photos.")
        by_class = tables.classes(card, report)
        if (row := long_table("How does each class do?", list(by_class.values()), "classes")) is not None:
            label = list(by_class)[row]
    if label is not None:
        open_photos(view, label=label)


def _show_certainty(report: Report) -> None:
    if report.distillation:
        st.markdown("\n".join(f"- {plain(sentence)}" for sentence in report.distillation.sentences[1:]))
        st.markdown(plain(f"The black box learnt from the same answers. {report.black_box.sentence}"))
        return
    sentences = [confidence.summary(report.confusion, f"On the {report.images:,} test images")]
    if crossed := report.cross_validation:
        how = f"In {crossed.folds}-fold cross-validation on {confidence.overall(crossed.confusion).images:,} images"
        sentences.append(confidence.summary(crossed.confusion, how))
    if report.duplicates and (without := report.accuracy_without_duplicates) is not None:
        sentences.append(f"Without the {report.duplicates} copies or near copies of training images: {without:.1%}.")
    st.markdown(plain(" ".join(sentences)))
    if black_box := report.black_box:
        st.markdown(plain(f"{black_box.sentence} The black box is {black_box.method}."))


def show_calibration(view: View, report: Report) -> None:
    with st.columns(2, gap="large")[0]:
        if (bin := clicked(charts.calibration(report), "calibration", "Click a dot to see its photos.")) is not None:
            open_photos(view, bin=bin)
    st.markdown(f"The unfamiliar warning appears on {report.unfamiliar_rate:.1%} of test images.")
    if report.left_out_warning_rate is not None:
        st.markdown(
            f"Fitted without a tenth of the classes, it appears on {report.left_out_warning_rate:.1%} of theirs."
        )


def show_confusion(view: View, report: Report) -> None:
    card, (left, right) = view.model.card, st.columns([2, 3], gap="large")
    confusions, pair, mistake = tables.confusions(card, report), None, wording(report).mistake
    with left:
        if not confusions:
            st.markdown(f"There was no {mistake} on any test image.")
        else:
            blocks.question(f"Which {mistake}s are commonest?")
            with st.container(gap=None, key="commonest"):
                for cell, row in list(confusions.items())[:COMMONEST]:
                    text = plain("{} → {}, {:,}".format(*row.values()))
                    if st.button(text, f"confusion-{cell}", icon=":material/photo_library:", type="tertiary"):
                        pair = cell
            if (place := long_table("Every confusion", list(confusions.values()), "confusions")) is not None:
                pair = list(confusions)[place]
    with right:
        if (cell := clicked(charts.confusion(card, report), "matrix", "Click a cell to see its photos.")) is not None:
            pair = divmod(cell, len(card.classes))
    if pair:
        open_photos(view, label=pair[0], verdict=pair[1])
