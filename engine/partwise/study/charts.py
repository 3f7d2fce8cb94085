"""A study's results: people against the model."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from partwise.charts.theme import ACCENT, CONTRAST, MUTED, concept_colour, listing, plain, styled
from partwise.study.intervals import Estimate
from partwise.study.report import Agreement, Report
from partwise.study.summary import ALTERNATIVES
from partwise.study.usefulness import Usefulness

GATE, OTHERS, FIXED = "Gate", "Other people", "Fixed ranking"
EVIDENCE, MARGIN = map(str.capitalize, ALTERNATIVES.values())
COLOURS = {GATE: ACCENT, EVIDENCE: concept_colour(2), MARGIN: concept_colour(3), OTHERS: CONTRAST, FIXED: MUTED}
SYMBOLS = {EVIDENCE: "square", MARGIN: "triangle-up"}


def ratings(report: Report) -> go.Figure:
    figure = go.Figure(
        [
            _dots_in_rows(["Real"], [report.rating], ACCENT),
            _dots_in_rows(["Shuffled"], [report.shuffled_rating], MUTED),
        ]
    )
    figure = styled(figure, "Are real explanations rated higher?", height=260)
    figure.update_xaxes(title="Mean rating", range=[0.9, 5.1], dtick=1)
    return figure.update_yaxes(range=[1.5, -0.5]).update_layout(showlegend=False)


def rank_agreement(report: Report) -> go.Figure:
    others = {name: agreement.tau for name, agreement in _alternatives(report).items()}
    taus = {OTHERS: report.people_tau, **others, GATE: report.tau, FIXED: report.fixed_tau}
    figure = go.Figure([_dots_in_rows([name], [tau], COLOURS[name]) for name, tau in taus.items()])
    figure = styled(figure, "What best predicts a person's order?", height=260)
    figure.add_vline(0, line={"color": MUTED, "dash": "dot", "width": 1})
    figure.update_xaxes(title="Kendall's τ (0 is chance)", range=[-1.05, 1.05])
    return figure.update_yaxes(range=[len(taus) - 0.5, -0.5]).update_layout(showlegend=False)


def recall(report: Report) -> go.Figure:
    ks = [each.k for each in report.recalls]
    chance = [each.chance for each in report.recalls]
    figure = go.Figure(
        go.Scatter(x=ks, y=chance, name="Chance", line={"color": MUTED, "dash": "dot"}, marker={"size": 4})
    )
    series = {
        OTHERS: [each.people for each in report.recalls],
        **{name: [each.model for each in agreement.recalls] for name, agreement in _alternatives(report).items()},
        GATE: [each.model for each in report.recalls],
        FIXED: [each.fixed for each in report.recalls],
    }
    for index, (name, estimates) in enumerate(series.items()):
        figure.add_scatter(
            x=[k + 0.1 * (index - (len(series) - 1) / 2) for k in ks],
            y=[estimate.value for estimate in estimates],
            error_y=_error_bars(estimates),
            hovertemplate="%{y:.1%}",
            **_dots(name, COLOURS[name]),
        )
    figure = styled(figure, "How many of a person's top k are matched?", height=380)
    figure.update_xaxes(title="k", tickvals=ks, range=[0.5, ks[-1] + 0.5])
    return figure.update_yaxes(title="Recall", tickformat=".0%", range=[0, 1.05])


def by_concept(report: Report) -> go.Figure:
    names = [plain(result.concept) for result in report.concepts]
    people = _dots_in_rows(names, [result.people_rank for result in report.concepts], CONTRAST)
    figure = go.Figure(people.update(name="People"))
    model_ranks = [result.model_rank for result in report.concepts]
    figure.add_scatter(x=model_ranks, y=names, hovertemplate="%{y}: %{x:.2f}", **_dots(GATE, ACCENT, "diamond"))
    for name, agreement in _alternatives(report).items():
        ranks = {result.concept: result.model_rank for result in agreement.concepts}
        by_this = [ranks[result.concept] for result in report.concepts]
        marks = _dots(name, COLOURS[name], SYMBOLS[name])
        figure.add_scatter(x=by_this, y=names, hovertemplate="%{y}: %{x:.2f}", **marks)
    figure = styled(figure, "Which concepts come first, and for whom?", height=380)
    figure.update_xaxes(title="Mean rank (1 is first)", range=[0.8, len(names) + 0.2], dtick=1)
    return figure.update_yaxes(type="category", range=[len(names) - 0.5, -0.5])


def by_image(report: Report) -> go.Figure:
    images = sorted(report.images, key=lambda result: result.kendall_tau or 0)
    notes = [
        f"{plain(result.image)}<br>{result.answers} rankings<br>"
        f"First for people: {plain(result.people_first)}<br>First for the gate: {plain(result.model_first)}"
        for result in images
    ]
    places = {"x": list(range(1, len(images) + 1)), "text": notes, "hovertemplate": "τ = %{y:.2f}<br>%{text}"}
    figure = go.Figure()
    figure.add_scatter(y=[result.people_tau for result in images], **places, **_dots(OTHERS, CONTRAST))
    figure.add_scatter(y=[result.kendall_tau for result in images], **places, **_dots(GATE, ACCENT, "diamond"))
    figure = styled(figure, "On which images do people and the gate disagree?", height=380)
    figure.update_xaxes(title="Images, from least to most agreement with the gate", showticklabels=False)
    return figure.update_yaxes(title="Kendall's τ", range=[-1.08, 1.08])


def gains(report: Usefulness) -> go.Figure:
    effects = {"Accuracy": report.accuracy, "Trust": report.trust}
    dots = _dots_in_rows(list(effects), [effect.gain for effect in effects.values()], ACCENT, "+.1%")
    figure = styled(go.Figure(dots), "Does it help people, or only persuade them?", height=300)
    figure.add_vline(0, line={"color": MUTED, "dash": "dot", "width": 1})
    figure.update_xaxes(title="Gain from the explanation", tickformat="+.0%", rangemode="tozero")
    return figure.update_yaxes(range=[1.5, -0.5])


def acceptance(report: Usefulness) -> go.Figure:
    effects = [report.right_accepted, report.wrong_accepted]
    arms = {
        "Unexplained": ([effect.unexplained for effect in effects], MUTED, -0.12),
        "Explained": ([effect.explained for effect in effects], ACCENT, 0.12),
    }
    figure = go.Figure(
        [
            _dots_in_rows([shift, 1 + shift], estimates, colour).update(name=name, hovertemplate="%{x:.1%}")
            for name, (estimates, colour, shift) in arms.items()
        ]
    )
    figure = styled(figure, "How often is a verdict accepted?", height=300)
    figure.update_xaxes(title="Accepted", tickformat=".0%", range=[-0.03, 1.03])
    return figure.update_yaxes(listing(["Right verdicts", "Wrong verdicts"]))


def _alternatives(report: Report) -> dict[str, Agreement]:
    return {ALTERNATIVES[shown].capitalize(): agreement for shown, agreement in report.alternatives.items()}


def _dots(name: str, colour: str, symbol: str = "circle") -> dict[str, Any]:
    return {"name": name, "mode": "markers", "marker": {"color": colour, "size": 10, "symbol": symbol}}


def _dots_in_rows(
    rows: Sequence[str | float], estimates: Sequence[Estimate], colour: str, style: str = ".2f"
) -> go.Scatter:
    return go.Scatter(
        x=[estimate.value for estimate in estimates],
        y=rows,
        error_x=_error_bars(estimates),
        hovertemplate=f"%{{y}}: %{{x:{style}}}<extra></extra>",
        **_dots("", colour),
    )


def _error_bars(estimates: Sequence[Estimate]) -> dict[str, Any]:
    def reach(estimate: Estimate, end: int) -> float | None:
        if estimate.value is None or estimate.interval is None:
            return None
        return abs(estimate.interval[end] - estimate.value)

    return {"arrayminus": [reach(e, 0) for e in estimates], "array": [reach(e, 1) for e in estimates]}
