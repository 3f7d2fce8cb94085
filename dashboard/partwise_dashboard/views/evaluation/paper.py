"""The sections that repeat the papers' experiments."""

from partwise.charts import evaluation as charts
from partwise.charts import tables
from partwise.evaluation.published import PUBLISHED
from partwise.evaluation.report import Report
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import blocks
from partwise_dashboard.state import View
from partwise_dashboard.views.evaluation.layout import short_table, side_by_side


def show_weights(view: View, report: Report) -> None:
    card = view.model.card
    figures = [charts.weights_by_gamma(card.concepts, report.weights_by_gamma, ours=True)]
    if paper := PUBLISHED.get(card.dataset):
        quoted = {gamma: list(weights.values()) for gamma, weights in paper.weights.items()}
        figures.append(charts.weights_by_gamma(list(paper.weights["1"]), quoted, ours=False))
    side_by_side(*figures)
    blocks.note("Mean test weights of two gates fitted afresh on the same experts.", GLOSSARY["gamma"])
    short_table("How does each concept do?", tables.concepts(card, report))


def show_curves(view: View, report: Report) -> None:
    paper = PUBLISHED.get(view.model.card.dataset)
    side_by_side(charts.curves(report, paper, "add"), charts.curves(report, paper, "remove"))


def show_rules(view: View, report: Report) -> None:
    blocks.chart(charts.rules(report))
    short_table("What did tree supervision do to validation accuracy?", tables.supervision(report), GLOSSARY["rule"])


def show_training(view: View, report: Report) -> None:
    side_by_side(*(charts.training(stage, terms) for stage, terms in report.training_curves.items()))
