"""A trained model's hierarchy: what its drawing says of each node, a photo's lit route, and that route's questions."""

import html
from collections.abc import Mapping
from typing import Any

import torch

from partwise.charts import drawing
from partwise.charts.theme import concept_colour
from partwise.checkpoint.card import Card
from partwise.evaluation.report import Report
from partwise.evaluation.wording import wording
from partwise.explain.attribution import standing_out, usual_shares
from partwise.explain.bars import Bar, bar_table
from partwise.explain.route import SURE, Route
from partwise.explain.story import percent, the
from partwise.hierarchy.tree import Tree


def model_drawing(
    card: Card, report: Report | None, rule: str, sheet: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    tree = Tree(card.merges)
    return drawing.drawing(tree, card.labels + card.nodes, _facts(card, tree, report, rule) if report else (), sheet)


def _facts(card: Card, tree: Tree, report: Report, rule: str) -> list[str]:
    """Each node's test accuracy under `rule`, and for a fork, the parts that matter more there."""
    telling, facts = telling_concepts(report), []
    for node in range(tree.root + 1):
        accuracy, fact = report.node_accuracy(node, rule), ""
        if accuracy is not None:
            way = "end here" if tree.is_leaf(node) else f"turn towards the {wording(report).true_class}"
            fact = f"{accuracy:.1%} of its test photos {way}."
        if names := [card.concepts[concept] for concept in telling.get(node, ())]:
            fact += f" It leans more than most forks on {the(names)}."
        facts.append(fact.strip())
    return facts


def telling_concepts(report: Report) -> dict[int, list[int]]:
    """By node: the concepts that matter more at that fork than they usually do, over the test photos."""
    shares, usual = _fork_shares(report)
    return {node: standing_out(torch.tensor(own), torch.tensor(usual)) for node, own in shares.items()}


def fork_bars(card: Card, report: Report, node: int) -> str | None:
    """Each concept's share of a fork over the test photos, beside its usual one. The furthest above comes first."""
    shares, usual = _fork_shares(report)
    if node not in shares:
        return None
    order = sorted(range(len(usual)), key=lambda k: usual[k] - shares[node][k])
    here = shares[node]
    bars = [Bar(card.concepts[k], here[k], f"{here[k]:.0%} ({usual[k]:.0%})", concept_colour(k)) for k in order]
    return bar_table(bars, f"Share of this fork ({'usual' if len(shares) > 1 else 'equal'} share)")


def _fork_shares(report: Report) -> tuple[dict[int, list[float]], list[float]]:
    """Each concept's share of each fork that has any, by node, and its usual one."""
    forks = enumerate(report.forks, start=len(report.forks) + 1)
    shares = {node: fork.concept_shares for node, fork in forks if fork.concept_shares}
    return shares, usual_shares(torch.tensor(list(shares.values()))).tolist() if shares else []


def lit_route(route: Route) -> dict[str, Any]:
    """For <partwise-tree>: the route, its twin if that ends elsewhere, and the answer at each of their forks."""
    routes = [route] if route.twin is None else [route, route.twin]
    notes = {}
    for each in reversed(routes):
        for fork in each.taken:
            question = each.question(fork)
            notes[fork] = f"This photo: {question.answer}{question.detail}"
        if not route.explanation.unfamiliar:
            notes[each.leaf] = f"This photo: {percent(each.probability(each.leaf))}."
    return drawing.lighting(route.tree, [each.leaf for each in routes], notes)


def question_list(route: Route) -> str:
    """HTML that needs `drawing.STYLE`, and no script."""
    items = []
    for question in route.questions:
        if question.passed:
            forks = "1 more fork" if question.passed == 1 else f"{question.passed} more forks"
            sure = "" if route.explanation.unfamiliar else f", at least {SURE:.0%} sure"
            items.append(f'<li class="pw-passed"><span>{forks}{sure}</span></li>')
        asked, answer, detail = map(html.escape, (question.asked, question.answer, question.detail))
        items.append(
            f'<li data-node="{question.fork}"><span class="pw-asked">{asked}</span> '
            f"<span><b>{answer}</b>{detail}</span></li>"
        )
    return f'<ol class="pw-questions">{"".join(items)}</ol>'
