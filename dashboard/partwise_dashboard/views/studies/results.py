"""The Results tab."""

from collections.abc import Sequence

import streamlit as st

from partwise.errors import PartwiseError
from partwise.study.export import STILL_PAID
from partwise.study.findings import INTERVALS_NOTE, Findings, findings
from partwise.study.storage import records
from partwise.study.storage.database import connect
from partwise.study.storage.records import Participant
from partwise.study.storage.studies import Study
from partwise_dashboard.server import access
from partwise_dashboard.views.studies.auto_refresh import follow
from partwise_dashboard.visitor import explain_failure
from partwise_dashboard.widgets import blocks

REFRESH_SECONDS = 5  # the analysis shares a processor with the participants
SAVED = "study-exclusions-saved"


def render(study: Study) -> None:
    gathered = records.records(connect(), study)
    follow(study, lambda people: people == gathered.participants or st.rerun(), REFRESH_SECONDS)
    if not gathered.responses and not gathered.judgements:
        st.info("Results appear here once someone has answered about an image.")
        return
    _show_exclusions(study, [person for person in gathered.participants if not person.withdrawn])
    _show_findings(findings(study.protocol.design, gathered))


def _show_exclusions(study: Study, people: Sequence[Participant]) -> None:
    """The form holds changes, not the whole list, so it stays right whoever joins or fails while it is open."""
    by_name = {person.pseudonym: person for person in people}
    excluded = [name for name, person in by_name.items() if person.excluded]
    failed = [f"{name} ({person.failed_checks})" for name, person in by_name.items() if person.failed_checks]
    keys = {decision: f"study-exclude-{decision}-{study.token}" for decision in (True, False)}
    with st.expander("Exclusions"), st.form(f"exclusions-{study.token}", border=False, clear_on_submit=True):
        st.write(f"Excluded: {', '.join(excluded) or 'nobody'}. Failed checks: {', '.join(failed) or 'none'}.")
        st.caption(f"A failed check excludes a person until you decide otherwise. No answer is deleted. {STILL_PAID}")
        left, right = st.columns(2)
        left.multiselect(
            "Exclude", [name for name in by_name if name not in excluded], key=keys[True], placeholder="Nobody more"
        )
        right.multiselect("Count again", excluded, key=keys[False], placeholder="Nobody")
        st.form_submit_button("Save exclusions", on_click=_save_exclusions, args=(by_name, keys))
        if outcome := st.session_state.pop(SAVED, None):
            show, text = outcome
            show(text)


def _save_exclusions(by_name: dict[str, Participant], keys: dict[bool, str]) -> None:
    decisions = {name: decision for decision, key in keys.items() for name in st.session_state[key]}
    try:
        if access.is_owner():  # a callback runs before the page's own check
            for name, decision in decisions.items():
                records.set_excluded(connect(), by_name[name], decision)
            st.session_state[SAVED] = (st.success, "Saved.") if decisions else (st.info, "Choose someone first.")
    except PartwiseError as error:
        st.session_state[SAVED] = st.error, explain_failure(error)


def _show_findings(found: Findings) -> None:
    st.caption(found.sample)
    for column, (line, comparison) in zip(st.columns(len(found.headlines), border=True), found.headlines, strict=True):
        column.metric(line.measure, line.value)
        column.caption(f"95% interval: {line.interval}  \n{comparison}")
    for start in range(0, len(found.figures), 2):
        row = found.figures[start : start + 2]
        for column, figure in zip(st.columns(len(row)), row, strict=True):
            with column:
                blocks.chart(figure)
    st.subheader("All estimates", anchor=False)
    st.table([dict(zip(("Measure", "Estimate", "95% interval"), each, strict=True)) for each in found.lines])
    st.caption(INTERVALS_NOTE)
