"""The section that asks whether the model cheats."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from partwise.charts import evaluation as charts
from partwise.charts import tables
from partwise.evaluation.audit import audit, draw
from partwise.evaluation.findings import read_audit, save_audit
from partwise.evaluation.report import Report
from partwise.runtime.progress import Progress, listening
from partwise_dashboard.server import access, turns
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View
from partwise_dashboard.views import commands
from partwise_dashboard.views.evaluation.layout import short_table
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain

ON_THE_PAGE = 100  # images, for an audit that is started here
HOW_TO_READ = (
    "A model that goes by the subject keeps its score on another class's background, and falls to chance when the "
    "subject is painted out. One that cheats does the opposite."
)


def show(view: View, report: Report) -> None:
    if (found := read_audit(view.model.folder, view.model.card, users=access.is_owner())) is None:
        return _offer(view)
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.audit(found))
        blocks.note(f"{HOW_TO_READ} {found.method}")
    with right:
        short_table("The audit", tables.audit(found))
    with st.container(border=True, key="conclusion"):
        blocks.question("Conclusion")
        st.markdown(plain(found.conclusion))
        for shortcut in report.shortcuts:
            st.markdown(plain(f"Training found a shortcut. {shortcut.sentence}"))


def _offer(view: View) -> None:
    st.markdown("This model has no audit yet. One paints subjects out and swaps backgrounds, to see if it cheats.")
    st.code(commands.evaluate(view, "--audit"), language=None, wrap_lines=True)
    images = draw(list(examples.test_images(view.key).values()), ON_THE_PAGE)
    if images and access.is_owner() and st.button(f"Audit {len(images)} test images here", type="primary"):
        with listening(partial(_show_progress, st.empty())):
            save_audit(audit(view.model, images, "test", _in_turn), view.model.card)
        st.rerun()


def _show_progress(bar: DeltaGenerator, event: Progress) -> None:
    bar.progress(event.done / event.total, f"{event.stage}, {event.done} of {event.total}. Keep this page open.")


def _in_turn(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """An image at a time, so that other visitors get their turns."""
    return (turns.in_turn(partial(work, item)) for item in items)
