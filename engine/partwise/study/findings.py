"""What the Results tab and the HTML report show of a study of either kind."""

from dataclasses import dataclass

import plotly.graph_objects as go

from partwise.study import charts, report, summary, usefulness
from partwise.study.design import Design, Kind
from partwise.study.storage.records import Records
from partwise.study.summary import MISSING, Line, line

INTERVALS_NOTE = "Intervals allow for repeated participants and images, and need at least three of each."


@dataclass(frozen=True)
class Findings:
    sample: str
    headlines: list[tuple[Line, str]]  # each with what to compare it with
    figures: list[go.Figure]
    lines: list[Line]


def findings(design: Design, records: Records) -> Findings:
    """Raises a PartwiseError if there is no answer to count."""
    if design.kind == Kind.USEFULNESS:
        return _of_usefulness(usefulness.analyse([recorded.judgement for recorded in records.judgements]))
    return _of_agreement(report.analyse([recorded.response for recorded in records.responses]), design)


def _of_agreement(result: report.Report, design: Design) -> Findings:
    ceiling = f"Among people: {line('', result.people_tau).value}"
    headlines = [
        (line("Mean rating", result.rating), f"Shuffled {design.shown}s: {line('', result.shuffled_rating).value}"),
        (line(f"Top-{result.top.k} recall, gate", result.top.model, ".1%"), f"Chance: {result.top.chance:.1%}"),
        (line("Kendall's τ, gate", result.tau), ceiling),
    ]
    for shown, agreement in result.alternatives.items():
        headlines.append((line(f"Kendall's τ, {summary.ALTERNATIVES[shown]}", agreement.tau), ceiling))
    drawings = (charts.ratings, charts.rank_agreement, charts.recall, charts.by_concept, charts.by_image)
    return Findings(
        summary.sample_size(result), headlines, [draw(result) for draw in drawings], summary.as_lines(result)
    )


def _of_usefulness(result: usefulness.Usefulness) -> Findings:
    def headline(measure: str, effect: usefulness.Effect) -> tuple[Line, str]:
        before, after = (line("", arm, ".1%").value for arm in (effect.unexplained, effect.explained))
        comparison = "" if MISSING in (before, after) else f"From {before} to {after}"
        return line(measure, effect.gain, summary.POINTS), comparison

    headlines = [
        headline("Gain in accuracy", result.accuracy),
        headline("Gain in trust", result.trust),
        headline("Gain in trust in wrong verdicts", result.wrong_accepted),
    ]
    figures = [charts.gains(result), charts.acceptance(result)]
    return Findings(summary.sample_size(result), headlines, figures, summary.as_lines(result))
