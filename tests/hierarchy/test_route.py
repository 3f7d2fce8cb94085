import math
from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from partwise.charts.hierarchy import lit_route, question_list, telling_concepts
from partwise.checkpoint.card import read_card
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import read_report
from partwise.explain.route import Route, surest_group
from partwise.hierarchy.rules import RULES
from partwise.hierarchy.tree import Tree
from support import tiny

PAIRS = Tree(((0, 1), (2, 3), (4, 5)))
NAMES = ("Duck", "Gull", "Crow", "Jay", "Water birds", "Land birds", "All")


def judged(terms, tree=PAIRS, names=NAMES, unfamiliar=False):
    """As much of an explanation as a route reads, from terms of (concepts, classes)."""
    terms = torch.as_tensor(terms, dtype=torch.float64)[None]
    return SimpleNamespace(
        model=SimpleNamespace(tree=tree, node_names=names),
        card=SimpleNamespace(wrapped=False),
        concepts=[SimpleNamespace(reason=name) for name in ("head", "legs", "wing")],
        verdict=SimpleNamespace(terms=terms, tree_terms=terms, logits=terms.sum(dim=1)),
        index=int(terms.sum(dim=1).argmax()),
        additive=True,
        decided=True,
        unfamiliar=unfamiliar,
    )


def told(route):
    return [f"{each.asked} {each.answer}{each.detail}" for each in route.questions]


def test_an_answer_names_the_part_that_counts_more_than_usual_and_not_the_largest():
    head, legs, wing = [0, 6, 9, 3], [0, 0, 2, 2], [0, 0, 0, 0]  # the root: 3 and 2. Every other fork: 6 and 0
    route = Route(judged([head, legs, wing]), "nbdt-soft")
    assert route.contest(6).margins == (3, 2, 0)
    assert told(route) == [
        "Water birds or Land birds? Land birds (>99%), by the legs.",
        "Crow or Jay? Crow (>99%), by the head.",
    ]


def test_the_only_part_that_is_on_is_named_and_an_unfamiliar_photo_gets_no_figure():
    route = Route(judged([[0] * 4, [0, 1, 5, 2], [0] * 4], unfamiliar=True))
    assert told(route)[-1] == "Crow or Jay? Crow, by the legs."
    assert "%" not in question_list(route) + str(lit_route(route))


def test_the_soft_rule_s_recovery_is_told_with_both_paths_figures():
    case = judged(torch.tensor([[0.3, 0.25, 0.44, 0.01]]).log())
    soft, hard = Route(case, "exact"), Route(case, "exact-hard")
    assert (soft.twin.leaf, hard.twin.leaf) == (0, 2) and soft.recovery == hard.recovery
    for words in ("“Water birds” (55%)", "Duck with 30%", "“Land birds” (45%)", "ends at Crow with 44%"):
        assert words in soft.recovery
    assert lit_route(soft)["paths"] == [[6, 5, 2], [6, 4, 0]]
    assert hard.outcome == "The tree ends at Duck, though the verdict is Crow."


def test_a_torn_verdict_falls_back_on_its_group():
    assert surest_group(judged([[9, 9, 0, 0]])) == "Unsure which, but >99% sure it is Duck or Gull."
    assert surest_group(judged([[9, 0, 0, 0]])) is surest_group(judged([[9, 0, 9, 0]])) is None


@given(st.sampled_from(RULES), st.integers(0, 999), st.sampled_from([1, 30]))
def test_questions_account_for_every_fork_and_the_parts_for_all_its_log_odds(rule, seed, scale):
    chain = Tree(((0, 1), *((10 + fork, 2 + fork) for fork in range(8))))
    terms = scale * torch.randn(3, 10, generator=torch.Generator().manual_seed(seed))
    route = Route(judged(terms, chain, [str(node) for node in range(19)]), rule)
    asked = [question.fork for question in route.questions]
    assert sum(1 + question.passed for question in route.questions) == len(route.taken)
    assert all(route.turns[child] >= 0.9 for fork, child in route.taken.items() if fork not in asked)
    assert (asked[0], route.questions[-1].answer) == (chain.root, str(route.leaf))
    for fork in range(10, 19):
        contest = route.contest(fork)
        assert contest.total == pytest.approx(math.log(route.turns[contest.first] / route.turns[contest.second]))
        assert rule.startswith("exact") or contest.remainder == 0


def test_the_exact_route_is_the_json_s_path_and_its_names_stay_text(toy_model):
    explanation = toy_model.explain(tiny.toy(tiny.TRICKY, 99))
    route, path = Route(explanation), explanation.to_json()["path"]
    assert [route.names[child] for child in route.taken.values()] == [step["child"] for step in path]
    assert [route.turns[child] for child in route.taken.values()] == pytest.approx([s["probability"] for s in path])
    assert "&lt;b&gt;x *y* $z$" in question_list(route) and "<b>x" not in question_list(route)


def test_no_one_part_is_named_at_most_of_the_birds_forks():
    birds = shipped_models()["birds"]
    leaders = Counter(concepts[0] for concepts in telling_concepts(read_report(birds)).values() if concepts)
    assert len(leaders) == len(read_card(birds).concepts) and max(leaders.values()) < 100
