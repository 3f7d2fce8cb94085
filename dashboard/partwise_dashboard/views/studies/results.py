"""The Results tab."""

from collections.abc import Sequence

import streamlit as st

from partwise.study import charts, summary
from partwise.study.export import STILL_PAID
from partwise.study.responses import Answers
from partwise.study.storage import records
from partwise.study.storage.database import connect
from partwise.study.storage.records import Participant
from partwise.study.storage.studies import Study
from partwise_dashboard.views.studies import study_picker
from partwise_dashboard.widgets import blocks, plain

REFRESH_SECONDS = 5  # the analysis shares a processor with the participants


def render(study: Study) -> None:
    gathered = records.records(connect(), study)
    study_picker.follow(study, lambda people: people == gathered.participants or st.rerun(), REFRESH_SECONDS)
    if not gathered.rows:
        st.info("Results appear here once someone has answered about a photo.")
        return
    _show_exclusions(study, [person for person in gathered.participants if not person.withdrawn])
    _show_findings(gathered.answers)


def _show_exclusions(study: Study, people: Sequence[Participant]) -> None:
    """The form holds changes, not the whole list, so it stays right whoever joins or fails while it is open."""
    by_name = {person.pseudonym: person for person in people}
    excluded = [name for name, person in by_name.items() if person.excluded]
    failed = [f"{name} ({person.failed_checks})" for name, person in by_name.items() if person.failed_checks]
    counted = [name for name in by_name if name not in excluded]
    with st.expander("Exclusions"), st.form(f"exclusions-{study.token}", border=False, clear_on_submit=True):
        st.write(f"Excluded: {', '.join(excluded) or 'nobody'}. Failed checks: {', '.join(failed) or 'none'}.")
        st.caption(f"A failed check excludes a person until you decide otherwise. No answer is deleted. {STILL_PAID}")
        left, right = st.columns(2)
        dropped = left.multiselect("Exclude", counted, key=f"exclude-{study.token}", placeholder="Nobody more")
        restored = right.multiselect("Count again", excluded, key=f"count-{study.token}", placeholder="Nobody")
        if st.form_submit_button("Save exclusions"):
            for name in dropped + restored:
                records.set_excluded(connect(), by_name[name], name in dropped)
            study_picker.open_study(study, f"Exclusions changed: {len(dropped + restored)}.")


def _show_findings(answers: Answers) -> None:
    result = summary.analyse(answers)
    st.caption(plain(summary.sample_size(result)))
    headlines, figures = summary.headlines(result), charts.figures(result)
    for column, (line, comparison) in zip(st.columns(len(headlines), border=True), headlines, strict=True):
        column.metric(plain(line.measure), line.value)
        column.caption(f"95% interval: {line.interval}  \n{comparison}")
    for column, figure in zip([*st.columns(2), st.container()], figures, strict=False):
        with column:
            blocks.chart(figure)
    st.subheader("All estimates", anchor=False)
    lines = summary.as_lines(result)
    st.table([{"Measure": plain(name), "Estimate": value, "95% interval": ends} for name, value, ends in lines])
    st.caption("Intervals allow for both people and photos, and need at least three of each.")
