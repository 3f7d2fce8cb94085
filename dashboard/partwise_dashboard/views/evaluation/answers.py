"""Evaluation's first screen: three answers for someone who has read nothing."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from partwise.charts import tables
from partwise.charts.theme import ACCENT, CONTRAST
from partwise.checkpoint.folder import MARK_SHEET, SHORTCUT_SHEET, picture_path
from partwise.evaluation.findings import Audit, read_audit
from partwise.evaluation.report import Report
from partwise.evaluation.wording import rounded, wording
from partwise.explain import sentences
from partwise.explain.bars import Bar, bar_table
from partwise.explain.glossary import GLOSSARY
from partwise.images import data_url, load_photo
from partwise_dashboard.server import access, models
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View
from partwise_dashboard.views import data_notice
from partwise_dashboard.views.gallery.filters import link_to_photos
from partwise_dashboard.widgets import blocks, plain

QUESTIONS = ("How good is it?", "Where does it fail?", "Does it cheat?")
COMMONEST = 3  # confusions that are named


def cards() -> list[DeltaGenerator]:
    columns = list(st.columns(len(QUESTIONS), border=True))
    for column, question in zip(columns, QUESTIONS, strict=True):
        column.subheader(question, anchor=False)
    return columns


def how_good(view: View, report: Report) -> None:
    score, box = rounded(report.accuracy, 1), report.black_box
    if report.distillation:
        blocks.headline(f"It agrees with its teacher on {score} of {report.images:,} photos.")
        st.markdown(plain(f"{report.distillation.sentences[0]} That model is its teacher, and may itself be wrong."))
    else:
        blocks.headline(f"It is right on {score} of {report.images:,} photos.")
    scores = {"This model": (report.accuracy, ACCENT), "A black box": (box.accuracy, CONTRAST)}
    st.html(bar_table([Bar(name, share, rounded(share, 1), colour) for name, (share, colour) in scores.items()], ""))
    unfair = "" if box.equal_training else " The two were not trained alike, so the gap is only a guide."
    st.markdown(plain(GLOSSARY["black box"] + unfair))
    for warning in report.warnings:
        blocks.warning(warning)


def where_it_fails(view: View, report: Report) -> None:
    card, mistake = view.model.card, wording(report).mistake
    if confusions := tables.confusions(card, report):
        blocks.headline("Most often, it takes {} for {}.".format(*next(iter(confusions.values())).values()))
        link_to_photos(
            view, f"All {mistake}s: {sum(n for true, said, n in report.confusion if true != said):,}", outcome="wrong"
        )
    else:
        blocks.headline(f"There was no {mistake} on any test photo.")
    for (true, verdict), row in list(confusions.items())[:COMMONEST]:
        link_to_photos(view, "{} taken for {}: {:,}".format(*row.values()), label=true, verdict=verdict)
    st.markdown(plain(f"{sentences.scope(card)} Anything else gets one of those names, and not always a warning."))
    blocks.note(card.recipe.about.notice)


def whether_it_cheats(view: View, report: Report) -> None:
    audit = read_audit(view.model.folder, view.model.card, users=access.is_owner())
    blocks.headline(_finding(audit) if audit else "This has not been checked yet.")
    st.markdown(GLOSSARY["cheating"])
    show_shortcuts(view.key)


def show_audit(view: View, report: Report) -> None:
    if (audit := read_audit(view.model.folder, view.model.card, users=access.is_owner())) is None:
        st.markdown("This model has not been checked yet. This command checks it; then reload the page.")
        st.code(data_notice.evaluate_command(view, "--audit"), language=None, wrap_lines=True)
    else:
        _show_tests(audit)


def show_wrapped(view: View) -> None:
    """A wrapped classifier comes with no figures, so it is tested when a visitor asks."""
    if not examples.test_images(view.key):
        st.info("To test this classifier, start the dashboard with `--data DIR`: labelled photos, a folder per class.")
        blocks.note(models.why_no_data(view.model) or "")
        return
    if (scores := models.evaluation(view.key)) is None:
        if st.button("Test this classifier", type="primary"):
            with st.spinner("Asking it about up to 100 test photos. Keep this page open…"):
                models.evaluation(view.key, start=True)
            st.rerun()
        return
    wrong = [cell for cell in sorted(scores.confusion, key=lambda cell: -cell[2]) if cell[0] != cell[1]]
    mixed = [f"It takes {view.model.card.labels[t]} for {view.model.card.labels[v]}: {n}." for t, v, n in wrong]
    answers = (
        [f"It is right on {rounded(scores.accuracy)} of {scores.images:,} photos.", *scores.sentences],
        mixed[:COMMONEST] or ["There was no mistake on any test photo."],
        [_finding(scores.audit), GLOSSARY["cheating"]],
    )
    for card, (headline, *rest) in zip(cards(), answers, strict=True):
        with card:
            blocks.headline(headline)
            st.markdown(plain(" ".join(rest)))
    blocks.short_table("Which parts does it go by?", scores.rows)
    _show_tests(scores.audit)


def _finding(audit: Audit) -> str:
    return audit.conclusion.partition(". ")[0].rstrip(".") + "."


def _show_tests(audit: Audit) -> None:
    left, right = st.columns(2, gap="large")
    with left, st.container(key="conclusion"):
        st.markdown(plain(audit.conclusion))
        blocks.note(audit.method)
    with right:
        rows = [{"Test": test, "Result": rounded(share, 1)} for test, share in audit.figures.items()]
        blocks.short_table("What happens when the photos are changed?", rows)


def show_shortcuts(model_key: str, unfolded: bool = False) -> None:
    """What training found, and the photos that show it. Only what the verdicts still follow is an alarm."""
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
