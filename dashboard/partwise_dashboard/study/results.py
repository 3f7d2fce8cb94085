"""The Results tab."""

from collections.abc import Sequence
from functools import lru_cache

import streamlit as st

from partwise.study import charts, summary
from partwise.study.report import Report, analyse
from partwise.study.storage import records
from partwise.study.storage.database import connect
from partwise.study.storage.records import Participant
from partwise.study.storage.studies import Study

_analyse = lru_cache(maxsize=4)(analyse)


def render(study: Study) -> None:
    gathered = records.records(connect(), study)
    responses = tuple(recorded.response for recorded in gathered.responses)
    if not responses:
        st.info("Results appear here once someone has ranked an image.")
        return
    _show_exclusions(study, [person for person in gathered.participants if not person.withdrawn])
    report = _analyse(responses)
    st.caption(summary.sample_size(report))
    _show_headlines(report)
    _show_charts(report)
    st.subheader("All estimates", anchor=False)
    st.table(
        [dict(zip(("Measure", "Estimate", "95% interval"), each, strict=True)) for each in summary.as_lines(report)]
    )
    st.caption("Intervals allow for repeated participants and images, and need at least three of each.")


def _show_exclusions(study: Study, people: Sequence[Participant]) -> None:
    by_name = {person.pseudonym: person for person in people}
    excluded = [name for name, person in by_name.items() if person.excluded]
    failed = ", ".join(person.pseudonym for person in people if person.failed_checks) or "nobody"
    with st.expander(f"Exclusions ({len(excluded)})"), st.form(f"exclusions-{study.id}", border=False):
        st.write(f"Failed an attention check: {failed}.")
        st.caption("A failed check excludes a person until you decide otherwise. No answer is deleted.")
        chosen = st.multiselect("Excluded from the results", by_name, excluded, placeholder="Nobody")
        if st.form_submit_button("Save exclusions"):
            for name in set(chosen) ^ set(excluded):
                records.set_excluded(connect(), by_name[name], name in chosen)
            st.rerun()


def _show_headlines(report: Report) -> None:
    control = summary.line("", report.shuffled_rating).value
    ceiling = summary.line("", report.people_tau).value
    headlines = [
        (summary.line("Mean rating", report.rating), f"Shuffled weights: {control}"),
        (
            summary.line(f"Top-{report.top.k} recall", report.top.model, ".1%"),
            f"Chance: {report.top.chance:.1%}",
        ),
        (summary.line("Kendall's τ", report.tau), f"Among people: {ceiling}"),
    ]
    for column, (line, comparison) in zip(st.columns(3, border=True), headlines, strict=True):
        column.metric(line.measure, line.value)
        column.caption(f"95% interval: {line.interval}  \n{comparison}")


def _show_charts(report: Report) -> None:
    for row in (
        [charts.ratings, charts.rank_agreement],
        [charts.recall, charts.by_concept],
        [charts.by_image],
    ):
        for column, chart in zip(st.columns(len(row)), row, strict=True):
            column.plotly_chart(chart(report), config={"displayModeBar": False})
