"""What every explanation promises: sums that add up, and words that agree with them."""

import html
import math
import re
from itertools import pairwise
from pathlib import Path

import pytest

from partwise.explain.bars import margin_bars

SAMPLES = Path(__file__).parents[2] / "dashboard" / "partwise_dashboard" / "samples"


def assert_adds_up(line, classes):
    concepts, add, remove = line["concepts"], line["ablation"]["add"], line["ablation"]["remove"]
    weights, contributions, areas = (sum(c[field] for c in concepts) for field in ("weight", "contribution", "area"))
    if line["label"] is None:
        assert (line["class"], line["probability"], line["rival"], line["path"], weights) == (None, None, None, [], 0)
        assert not any(concept["margin"] for concept in concepts) and line["warnings"]
        return
    assert weights == pytest.approx(1)
    assert contributions == pytest.approx(line["probability"] if line["logit"] is None else line["logit"])
    assert sum(concept["margin"] for concept in concepts) >= 0 and line["rival"] != line["class"]
    assert 0 <= areas <= 1 + 1e-9
    assert len(add) == len(remove) == len(concepts) + 1
    assert add[-1] == remove[0] == line["probability"]
    assert [add[0], remove[-1]] == pytest.approx([1 / classes] * 2)
    assert math.prod(step["probability"] for step in line["path"]) == pytest.approx(line["probability"])
    assert all(above["child"] == below["node"] for above, below in pairwise(line["path"]))
    assert line["path"][-1]["child"] == line["label"]


def assert_one_story(explanation, rival=None):
    """Reads the sentence, the bars and the cards as they are shown, and holds each to `why_not`."""
    rival = explanation.ranking[1] if rival is None else rival
    story, label, other = explanation.story_against(rival), explanation.label, explanation.card.labels[rival]
    if label is None:
        assert story.title == "No verdict" and not (story.claim or story.runners_up or margin_bars(story))
        return
    margins = explanation.why_not(explanation.card.classes[rival])
    whole = sum(map(abs, margins.values()))
    true = {c.name: round(100 * margins[c.name] / whole) for c in explanation.concepts if c.weight}

    rows = re.findall(r'<th scope="row".*?>(.*?)</th>.*?class="value".*?>(.*?)</td>', margin_bars(story))
    bars = {html.unescape(name): int(text[:-1].replace("−", "-")) for name, text in rows if text.endswith("%")}
    assert bars == true and list(bars.values()) == sorted(true.values(), reverse=True)

    sides = {}
    for concept in story.ranked:
        stance, *rest = story.vote(concept)
        if concept.name not in true:
            assert stance == ("Switched off" if concept.present else "Not visible") and not rest
            continue
        side = sides[concept.name] = -1 if stance.endswith(f"{other} instead") else int(stance.endswith(label))
        assert side * margins[concept.name] > 0 or (stance == "Made little difference" and abs(true[concept.name]) < 8)
        assert concept.guess != {1: other, -1: label, 0: None}[side]
    assert list(sides) == list(bars) and list(sides.values()) == sorted(sides.values(), reverse=True)

    praise, _, blame = re.split(r"because of | by (?=the )", story.summary)[-1].partition(". T")
    credited, blamed = ([name for name in bars if f"the {name}" in text] for text in (praise, f"t{blame}"))
    assert other in story.summary and credited and credited == list(bars)[: len(credited)]
    assert all(sides[name] == 1 for name in credited)
    assert blamed == [name for name, side in sides.items() if side == -1]
    if explanation.unfamiliar:
        words = " ".join([story.title, story.claim, story.runners_up, *map(story.stance, story.concepts)])
        assert "%" not in words and "Strongly" not in words and story.title != label
