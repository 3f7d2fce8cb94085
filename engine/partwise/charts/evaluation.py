"""The paper's tables and figures for one model. The paper's own numbers are always grey, and say whose they are."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from partwise.charts import theme
from partwise.charts.exports import OVERLAY
from partwise.charts.theme import ACCENT, CONTRAST, FAINT, MUTED, bars, listing, plain, share_bars, span, styled
from partwise.checkpoint.card import Card
from partwise.evaluation.published import Published
from partwise.evaluation.report import Report
from partwise.evaluation.selection import Blame, confidence_bin
from partwise.evaluation.wording import rounded, wording
from partwise.hierarchy.tree import Tree

RULE_NAMES = {
    "exact": "The tree retells the verdict",
    "exact-hard": "It retells it, fork by fork",
    "nbdt-soft": "The tree decides (NBDT, soft)",
    "nbdt-hard": "It decides fork by fork (NBDT, hard)",
}
ORDERS = {
    "fixed": ("One fixed order, by mean weight", ACCENT, "dash"),
    "own": ("Each photo's own order", ACCENT, "solid"),
    "reverse": ("Least important first", CONTRAST, "solid"),
    "random": ("At random", CONTRAST, "dot"),
}
LEANING_CLASSES = 6
HARDEST = 10  # classes
NAMED_TICKS = 25  # more classes than this are told apart by hovering


def accuracies(card: Card, report: Report, paper: Published | None) -> dict[str, float]:
    """Ours, the black box's, and then the paper's."""
    convolutional = card.recipe.tuning.network == "convolutional"
    network = "small CNN" if convolutional else card.recipe.backbone.name.rpartition("/")[2]
    ours = {f"Partwise, {network}": report.accuracy, f"Black box, {network}": report.black_box.accuracy}
    theirs = {f"Paper: {name}": value for name, value in paper.accuracy.items()} if paper else {}
    return ours | theirs


def accuracy(card: Card, report: Report, paper: Published | None) -> go.Figure:
    rows = accuracies(card, report, paper)
    colours = [ACCENT, CONTRAST, *[MUTED] * (len(rows) - 2)]
    return share_bars(f"Does explaining cost {wording(report).score}?", list(rows), list(rows.values()), colours)


def leaning_classes(card: Card, report: Report, concept: int) -> go.Figure:
    weights = zip(report.concepts[concept].class_weights, card.labels, strict=True)
    top = sorted(((weight, label) for weight, label in weights if weight is not None), reverse=True)
    shares, labels = zip(*top[:LEANING_CLASSES], strict=True)
    return share_bars("Which classes lean on it most? (mean weight)", labels, shares, theme.concept_colour(concept))


def class_weights(card: Card, report: Report, label: int) -> go.Figure:
    shares = [concept.class_weights[label] or 0.0 for concept in report.concepts]
    return share_bars("Which parts does it lean on? (mean weight)", card.concepts, shares)


def weights_by_gamma(names: Sequence[str], weights: Mapping[str, Sequence[float]], ours: bool) -> go.Figure:
    colours = {"0": CONTRAST, "1": ACCENT} if ours else {"0": FAINT, "1": MUTED}
    traces = [
        bars(names, values, [f"{value:.1%}" for value in values], colours[gamma], name=f"γ = {gamma}")
        for gamma, values in weights.items()
    ]
    highest = [max(values) for values in weights.values()]
    layout = {"xaxis": span(highest), "yaxis": listing(names), "showlegend": True}
    title = "How does γ share out the gate's trust?" if ours else "What mean weights did the paper find?"
    return styled(go.Figure(traces, layout), title, 100 + 44 * len(names))


def curves(report: Report, paper: Published | None, way: Literal["add", "remove"]) -> go.Figure:
    traces = [
        go.Scatter(y=getattr(report.curves[order], way), name=name, line={"color": colour, "dash": dash})
        for order, (name, colour, dash) in ORDERS.items()
    ]
    if paper:
        quoted = getattr(paper, way)
        marker = {"color": MUTED, "symbol": "x", "size": 11}
        name = "Paper, ResNet-101"
        traces.append(go.Scatter(x=list(quoted), y=list(quoted.values()), name=name, mode="markers", marker=marker))
    done = "added" if way == "add" else "removed"
    across = {"title": {"text": f"Parts {done}"}, "dtick": 1, "showgrid": False, "zeroline": False}
    score = wording(report).score
    layout = {"xaxis": across, "yaxis": theme.share_axis(score.capitalize()) | {"hoverformat": ".1%"}}
    return styled(go.Figure(traces, layout), f"How does {score} change as parts are {done}?", 420)


def rules(report: Report) -> go.Figure:
    shares = [report.rules[rule] for rule in RULE_NAMES]
    title = "How often does each tree rule agree?" if report.distillation else "How accurate is each tree rule?"
    return share_bars(title, list(RULE_NAMES.values()), shares, ACCENT)


def calibration(report: Report) -> go.Figure:
    """A dot's customdata is its bin."""
    said, was, images = map(np.array, zip(*report.calibration.bins, strict=True))
    measured = go.Scatter(
        x=said,
        y=was,
        name="This model (area: photos)",
        mode="markers",
        marker={"color": ACCENT, "size": 5 + 30 * np.sqrt(images / images.sum())},
        hovertext=[f"{count:,} photos" for count in images],
        customdata=confidence_bin(said).tolist(),
    )
    ideal = go.Scatter(x=[0, 1], y=[0, 1], name="Perfect", mode="lines", line={"color": MUTED, "dash": "dot"})
    ideal.hoverinfo = "skip"
    right = wording(report).right
    layout = {"xaxis": theme.share_axis("Probability given"), "yaxis": theme.share_axis(f"Share {right}")}
    return styled(go.Figure([ideal, measured], layout), f"Is it {right} as often as it says?", 380)


def class_accuracy(card: Card, report: Report) -> go.Figure:
    """A bar's customdata is its class."""
    known = [(share, label) for label, share in enumerate(report.class_accuracy) if share is not None]
    shares, labels = zip(*sorted(known)[:HARDEST], strict=True)
    title = f"Which classes are hardest? (share {wording(report).right})"
    figure = share_bars(title, [card.labels[n] for n in labels], shares, ACCENT)
    figure.data[0].customdata = labels
    figure.layout.hovermode = "y"  # a click anywhere along a row takes its class, even with a bar of no length
    return figure


def confusion(card: Card, report: Report) -> go.Figure:
    """Classes are in the hierarchy's order, so mistakes among relatives lie near the diagonal.

    A heat map takes no clicks, so unseen dots lie over it. Their customdata is true class × classes + verdict.
    """
    tree = Tree(card.merges)
    order = sorted(range(tree.classes), key=tree.path)
    place, labels = {label: row for row, label in enumerate(order)}, [plain(label) for label in card.labels]
    true, guess, counts = map(np.array, zip(*report.confusion, strict=True))
    shares = counts / np.bincount(true, counts)[true]
    few = tree.classes <= NAMED_TICKS
    cells = go.Heatmap(
        x=[place[label] for label in guess],
        y=[place[label] for label in true],
        z=shares,
        text=[rounded(share) for share in shares],
        texttemplate="%{text}" if few else None,
        textfont={"color": "#15132E"},
        hoverinfo="skip",
        # Opaque and light, so that one colour of text reads on any page; steep at first, so that rare mistakes show.
        colorscale=[[0, "#E4E2FB"], [0.06, "#CFCCF9"], [0.25, "#BAB5F7"], [1, "#8F88F2"]],
        zmin=0,
        zmax=1,
        colorbar={"title": {"text": "Share"}},
        showscale=False,
    )
    dots = go.Scatter(
        x=cells.x,
        y=cells.y,
        mode="markers",
        marker={"color": "rgba(0,0,0,0)", "size": max(300 // tree.classes, 2)},
        customdata=(true * tree.classes + guess).tolist(),
        hovertext=[f"{labels[t]} as {labels[g]}: {n}" for t, g, n in report.confusion],
        hoverinfo="text",
        meta=OVERLAY,
    )
    ticks = listing([card.labels[label] for label in order])
    if not few:
        ticks |= {"showticklabels": False, "ticks": ""}
    across = ticks | {"range": ticks["range"][::-1], "title": {"text": "Verdict"}}
    down = ticks | {"title": {"text": wording(report).true_class.capitalize()}}
    layout = {"xaxis": across, "yaxis": down, "showlegend": False}
    return styled(go.Figure([cells, dots], layout), "Which classes does it mix up?", 520)


def blame(card: Card, shared_out: Blame) -> go.Figure:
    """As the bars of Explain: each part's mean pull towards the verdict, in percent of all the pulls."""
    means = np.array(shared_out.means) * (1 if shared_out.of_mistakes else -1)  # blame counts against the true class
    pulls = (means / (np.abs(means).sum() or 1)).tolist()
    texts = [f"{pull:z.0%}".replace("-", "−") for pull in pulls]
    trace = bars(card.concepts, pulls, texts, [*map(theme.concept_colour, range(len(pulls)))], meta="pull")
    title = "Which part is to blame?" if shared_out.of_mistakes else "Which part did most for the verdict?"
    layout = {"xaxis": span(pulls), "yaxis": listing(card.concepts)}
    return styled(go.Figure(trace, layout), title, 70 + 32 * len(pulls))


def training(stage: str, terms: Mapping[str, Sequence[float]]) -> go.Figure:
    traces = [
        go.Scatter(x=np.linspace(0, 1, len(values)), y=values, name=name, mode="lines", line=line)
        for (name, values), line in zip(
            terms.items(),
            ({"color": ACCENT}, {"color": CONTRAST, "dash": "dash"}, {"color": MUTED}),
            strict=False,
        )
    ]
    across = {"title": {"text": "Progress"}, "tickformat": ".0%", "showgrid": False}
    layout = {"xaxis": across, "yaxis": {"rangemode": "tozero", "gridcolor": FAINT}, "showlegend": True}
    return styled(go.Figure(traces, layout), f"{stage}: did it learn?", 280)
