"""Evaluation's first screen: three answers for someone who has read nothing."""

import html

import streamlit as st

from partwise.charts import tables
from partwise.charts.theme import ACCENT, CONTRAST
from partwise.evaluation.findings import Audit, read_audit
from partwise.evaluation.report import Report
from partwise.evaluation.wording import rounded, wording
from partwise.explain import sentences
from partwise.explain.bars import Bar, bar_table
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.server import access
from partwise_dashboard.session.state import View
from partwise_dashboard.views import commands, shortcuts
from partwise_dashboard.views.gallery.links import open_photos
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain

COMMONEST = 3  # confusions that get a button


def how_good(view: View, report: Report) -> None:
    score, box = rounded(report.accuracy, 1), report.black_box
    if report.distillation:
        _headline(f"It agrees with its teacher on {score} of {report.images:,} photos.")
        st.markdown(plain(f"{report.distillation.sentences[0]} That model is its teacher, and may itself be wrong."))
    else:
        _headline(f"It is right on {score} of {report.images:,} photos.")
    scores = {"This model": (report.accuracy, ACCENT), "A black box": (box.accuracy, CONTRAST)}
    st.html(bar_table([Bar(name, share, rounded(share, 1), colour) for name, (share, colour) in scores.items()], ""))
    unfair = "" if box.equal_training else " The two were not trained alike, so the gap is only a guide."
    st.markdown(plain(GLOSSARY["black box"] + unfair))
    for warning in report.warnings:
        blocks.warning(warning)


def where_it_fails(view: View, report: Report) -> None:
    card, words = view.model.card, wording(report)
    confusions = tables.confusions(card, report)
    if wrong := sum(images for true, verdict, images in report.confusion if true != verdict):
        _headline("Most often, it takes {} for {}.".format(*next(iter(confusions.values())).values()))
    else:
        _headline(f"There was no {words.mistake} on any test photo.")
    with st.container(gap=None, key="commonest"):
        links: dict[str, dict[str, object]] = (
            {f"All {words.mistake}s: {wrong:,}": {"outcome": "wrong"}} if wrong else {}
        )
        for (true, verdict), row in list(confusions.items())[:COMMONEST]:
            links["{} taken for {}: {:,}".format(*row.values())] = {"label": true, "verdict": verdict}
        for text, filters in links.items():
            if st.button(plain(text), icon=":material/photo_library:", type="tertiary"):
                open_photos(view, **filters)
    st.markdown(plain(f"{sentences.scope(card)} Anything else gets one of those names, and not always a warning."))
    blocks.note(card.recipe.about.notice)


def whether_it_cheats(view: View, report: Report) -> None:
    audit = read_audit(view.model.folder, view.model.card, users=access.is_owner())
    _headline(audit.conclusion.partition(". ")[0] + "." if audit else "This has not been checked yet.")
    st.markdown(GLOSSARY["cheating"])
    shortcuts.show(view.key)


def show_audit(view: View, report: Report) -> None:
    if (audit := read_audit(view.model.folder, view.model.card, users=access.is_owner())) is None:
        st.markdown("This model has not been checked yet. This command checks it; then reload the page.")
        st.code(commands.evaluate(view, "--audit"), language=None, wrap_lines=True)
    else:
        _show_tests(audit)


def _show_tests(audit: Audit) -> None:
    left, right = st.columns(2, gap="large")
    with left, st.container(key="conclusion"):
        st.markdown(plain(audit.conclusion))
        blocks.note(audit.method)
    with right:
        blocks.short_table("What happens when the photos are changed?", tables.audit(audit))


def _headline(text: str) -> None:
    st.html(f'<p class="summary">{html.escape(text)}</p>')
