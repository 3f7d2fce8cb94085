"""Charts of how a model uses its concepts over a whole test set."""

import plotly.graph_objects as go

from partwise.charts.theme import FAINT, concept_colour, concept_colours, listing, margin_bars, styled
from partwise.checkpoint.card import Card
from partwise.evaluation.report import Report

LEANING_CLASSES = 6


def expert_accuracy(card: Card, report: Report) -> go.Figure:
    shares = [concept.accuracy or 0.0 for concept in report.concepts]
    return margin_bars(
        "How often is the verdict right from one part alone?", card.concepts, shares, concept_colours(len(shares))
    )


def weight_spread(card: Card, report: Report) -> go.Figure:
    boxes = [
        go.Box(
            y=[index],
            **{
                name: [value]
                for name, value in zip(
                    ("lowerfence", "q1", "median", "q3", "upperfence"), concept.weight_quantiles, strict=True
                )
            },
            orientation="h",
            marker={"color": concept_colour(index)},
            hoverinfo="x",
        )
        for index, concept in enumerate(report.concepts)
    ]
    across = {"tickformat": ".0%", "gridcolor": FAINT, "showgrid": True, "rangemode": "tozero"}
    layout = {"xaxis": across, "yaxis": listing(card.concepts), "showlegend": False}
    title = "How much does each part's weight vary? (5th to 95th percentile)"
    return styled(go.Figure(boxes, layout), title, 70 + 32 * len(boxes))


def leaning_classes(card: Card, report: Report, concept: int) -> go.Figure:
    weights = zip(report.concepts[concept].class_weights, card.labels, strict=True)
    top = sorted(((weight, label) for weight, label in weights if weight is not None), reverse=True)
    shares, labels = zip(*top[:LEANING_CLASSES], strict=True)
    return margin_bars("Which classes lean on it most? (mean weight)", labels, shares, concept_colour(concept))


def class_weights(card: Card, report: Report, label: int) -> go.Figure:
    shares = [concept.class_weights[label] or 0.0 for concept in report.concepts]
    return margin_bars(
        "Which parts does the model listen to for it? (mean weight)",
        card.concepts,
        shares,
        concept_colours(len(shares)),
    )
