"""Charts of one explanation."""

import textwrap
from collections.abc import Sequence

import plotly.graph_objects as go

from partwise.charts import theme
from partwise.charts.theme import ACCENT, CONTRAST, MUTED, plain, styled
from partwise.explain.bars import Bar, bar_table
from partwise.explain.explanation import Explanation, Order
from partwise.explain.results import Contest
from partwise.explain.story import percent


def gate_weights(explanation: Explanation, usual: Sequence[float]) -> go.Figure:
    """`usual` is each concept's mean weight over the test photos. The largest weight of this photo comes first."""
    order, heard = explanation.ablation.order, explanation.story.heard
    concepts = [explanation.concepts[k] for k in order]
    names, weights, usual = [c.name for c in concepts], [c.weight or 0 for c in concepts], [usual[k] for k in order]
    texts = [f"{c.weight:.0%}" if c in heard else explanation.story.figure(c) for c in concepts]
    traces = [
        theme.bars(
            names, weights, texts, [*map(theme.concept_colour, order)], name="This photo", width=0.5, offset=-0.4
        ),
        theme.bars(names, usual, [f"{each:.0%}" for each in usual], MUTED, name="Usually", width=0.16, offset=0.14),
    ]
    traces[0].meta = traces[1].meta = "weight"
    traces[1].textposition = "none"
    layout = {"xaxis": theme.span([*weights, *usual]), "yaxis": theme.listing(names), "barmode": "overlay"}
    return styled(go.Figure(traces, layout), "How much did it listen to each part? (weight)", 340)


def ablation_curves(explanation: Explanation, order: Order = "weight") -> go.Figure:
    ablation = explanation.curves(order)
    steps = ["start", *(explanation.card.concepts[concept] for concept in ablation.order)]
    dots = [MUTED, *map(theme.concept_colour, ablation.order)]
    traces = [
        go.Scatter(
            y=values,
            name=name,
            mode="lines+markers",
            line={"color": colour, "dash": dash},
            marker={"color": dots, "size": 11, "symbol": symbol},
            hovertext=[percent(value) for value in values],
            hoverinfo="text+name",
        )
        for name, values, colour, dash, symbol in (
            ("Adding them", ablation.add, ACCENT, "solid", "circle"),
            ("Removing them", ablation.remove, CONTRAST, "dash", "diamond"),
        )
    ]
    layout = {
        "xaxis": {
            "tickvals": list(range(len(steps))),
            "ticktext": ["<br>".join(map(plain, textwrap.wrap(step, 8, break_long_words=False))) for step in steps],
            "showgrid": False,
            "zeroline": False,
        },
        "yaxis": theme.share_axis("Probability of the verdict"),
    }
    return styled(go.Figure(traces, layout), "What happens as parts are added or removed?", 340)


def contest(explanation: Explanation, result: Contest) -> str:
    """As HTML. Bars to the right spoke for the contest's first side."""
    form = "{:+z.2f}"
    heard = explanation.story.heard
    bars = [
        Bar(concept.name, share, form.format(share).replace("-", "−"), theme.concept_colour(k))
        for k, (concept, share) in enumerate(zip(explanation.concepts, result.margins, strict=True))
        if concept in heard
    ]
    bars.sort(key=lambda bar: -bar.value)
    if result.remainder:
        bars.append(Bar("no one part", result.remainder, form.format(result.remainder).replace("-", "−"), MUTED))
    first, second = (explanation.model.node_names[node] for node in (result.first, result.second))
    return bar_table(bars, f"To the right: {first}" + f". To the left: {second}" * any(bar.value < 0 for bar in bars))
