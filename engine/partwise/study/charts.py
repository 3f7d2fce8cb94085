"""A study's results, as estimates with their intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from partwise.charts.theme import ACCENT, CONTRAST, MUTED, concept_colour, listing, plain, styled
from partwise.study.agreement import Agreement
from partwise.study.intervals import Estimate
from partwise.study.summary import MEASURE_TITLES, PREDICTOR_NAMES, arm_titles
from partwise.study.usefulness import Usefulness

COLOURS = (ACCENT, CONTRAST, concept_colour(2), concept_colour(3), MUTED)
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x")
RATE = {"tickformat": ".0%", "range": [-0.03, 1.03]}


def figures(report: Agreement | Usefulness) -> list[go.Figure]:
    if isinstance(report, Agreement):
        return [recall(report), by_concept(report), by_image(report)]
    return [rates(report), differences(report)] if report.differences else [rates(report)]


def recall(report: Agreement) -> go.Figure:
    by_k = report.gate.by_k
    series = {PREDICTOR_NAMES[kind]: [r.top_k_recall for r in each.by_k] for kind, each in report.predictors.items()}
    series |= {"other people": [r.people_recall for r in by_k], "fixed ranking": [r.fixed_recall for r in by_k]}
    rows = [f"Top {r.k} (chance {r.chance_recall:.0%})" for r in by_k]
    return _dot_plot("How many of a person's top parts are matched?", rows, series, {"title": "Recall", **RATE}, ".1%")


def by_concept(report: Agreement) -> go.Figure:
    names, series = [result.concept for result in report.gate.by_concept], {}
    for kind, each in report.predictors.items():
        ranks = {result.concept: result.model_rank for result in each.by_concept}
        series[PREDICTOR_NAMES[kind]] = [Estimate(ranks[concept]) for concept in names]
    series["people"] = [result.people_rank for result in report.gate.by_concept]
    axis = {"title": "Mean rank (1 is first)", "range": [0.8, len(names) + 0.2], "dtick": 1}
    return _dot_plot("Which parts come first, and for whom?", names, series, axis)


def by_image(report: Agreement) -> go.Figure:
    images = sorted(report.by_image, key=lambda result: result.kendall_tau or 0)
    notes = [
        f"{plain(result.image)}<br>{result.answers} rankings<br>"
        f"First for people: {plain(result.people_first)}<br>First for the gate: {plain(result.model_first)}"
        for result in images
    ]
    places = {"x": list(range(1, len(images) + 1)), "text": notes, "hovertemplate": "τ = %{y:.2f}<br>%{text}"}
    figure = go.Figure()
    figure.add_scatter(y=[result.kendall_tau for result in images], **places, **_dots("gate", 0))
    figure.add_scatter(y=[result.people_tau for result in images], **places, **_dots("other people", 1))
    figure = styled(figure, "On which photos do people and the gate disagree?", height=380)
    figure.update_xaxes(title="Photos, from least to most agreement with the gate", showticklabels=False)
    return figure.update_yaxes(title="Kendall's τ", range=[-1.08, 1.08])


def rates(report: Usefulness) -> go.Figure:
    series = {MEASURE_TITLES[key]: [arm[key] for arm in report.arms.values()] for key in ("wrong_caught", "right_kept")}
    rows = list(map(arm_titles, report.arms))
    return _dot_plot("How often do people judge correctly?", rows, series, RATE, ".1%")


def differences(report: Usefulness) -> go.Figure:
    pairs = report.differences
    series = {MEASURE_TITLES[key]: [pair[key] for pair in pairs.values()] for key in ("accuracy", "trust")}
    axis = {"title": "Difference", "tickformat": "+.0%", "rangemode": "tozero"}
    rows = [arm_titles(*pair) for pair in pairs]
    return _dot_plot("Which helps more, and which only persuades?", rows, series, axis, "+.1%")


def _dot_plot(
    title: str, rows: Sequence[str], series: Mapping[str, Sequence[Estimate]], axis: dict[str, Any], style: str = ".2f"
) -> go.Figure:
    """Each series has an estimate in each row."""
    figure = go.Figure(layout={"xaxis": {"zeroline": True, "zerolinecolor": MUTED, **axis}, "yaxis": listing(rows)})
    for index, (name, estimates) in enumerate(series.items()):
        shift = 0.14 * (index - (len(series) - 1) / 2)
        figure.add_scatter(
            x=[estimate.value for estimate in estimates],
            y=[row + shift for row in range(len(rows))],
            error_x={"arrayminus": [_reach(e, 0) for e in estimates], "array": [_reach(e, 1) for e in estimates]},
            hovertemplate=f"%{{x:{style}}}",
            **_dots(name, index),
        )
    return styled(figure, title, height=150 + len(rows) * (24 + 11 * len(series)))


def _dots(name: str, index: int) -> dict[str, Any]:
    marker = {"color": COLOURS[index], "size": 9, "symbol": SYMBOLS[index]}
    return {"name": name.capitalize(), "mode": "markers", "marker": marker}


def _reach(estimate: Estimate, end: int) -> float | None:
    return None if estimate.value is None or estimate.interval is None else abs(estimate.interval[end] - estimate.value)
