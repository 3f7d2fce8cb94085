"""The tables of results, with their figures written as a paper would print them."""

from partwise.charts.evaluation import accuracies
from partwise.checkpoint.card import Card
from partwise.evaluation.confidence import Tally, tallies
from partwise.evaluation.published import Published
from partwise.evaluation.report import Report
from partwise.evaluation.wording import rounded, wording

Row = dict[str, object]


def accuracy(card: Card, report: Report, paper: Published | None) -> list[Row]:
    score = wording(report).score.capitalize()
    return [{"Model": name, score: _share(share)} for name, share in accuracies(card, report, paper).items()]


def classes(card: Card, report: Report) -> dict[int, Row]:
    """By class, the weakest first."""
    crossed = tallies(report.cross_validation.confusion) if report.cross_validation else {}
    weakest = sorted(tallies(report.confusion).items(), key=lambda item: item[1].estimate.share)
    words = wording(report)
    return {
        label: {"Class": card.labels[label], words.right.capitalize(): tally.right, "Photos": tally.images}
        | {f"{words.score.capitalize()} (95% interval)": _estimate(tally)}
        | ({"Cross-validated": _estimate(crossed.get(label))} if crossed else {})
        for label, tally in weakest
    }


def confusions(card: Card, report: Report) -> dict[tuple[int, int], Row]:
    """By true class and verdict, the commonest first."""
    true_class = wording(report).true_class.capitalize()
    return {
        (true, verdict): {true_class: card.labels[true], "Verdict": card.labels[verdict], "Photos": images}
        for true, verdict, images in sorted(report.confusion, key=lambda cell: -cell[2])
        if true != verdict
    }


def concepts(card: Card, report: Report) -> list[Row]:
    alone = f"{wording(report).right.capitalize()} alone"
    return [
        {"Part": name, "Found in": _share(figures.presence), alone: _share(figures.accuracy)}
        | {"Mean weight": _share(figures.mean_weight)}
        | {"In 9 photos of 10": f"{figures.weight_quantiles[0]:.0%} to {figures.weight_quantiles[-1]:.0%}"}
        for name, figures in zip(card.concepts, report.concepts, strict=True)
    ]


def _share(share: float | None) -> str:
    return "" if share is None else rounded(share, 1)


def _estimate(tally: Tally | None) -> str:
    return "" if tally is None else "{} ({} to {})".format(*map(rounded, tally.estimate))
