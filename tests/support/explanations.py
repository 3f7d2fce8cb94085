"""What every explanation promises: sums that add up, and words that agree with them."""

import html
import math
import re
from itertools import pairwise
from pathlib import Path

import pytest

from partwise.explain.bars import share_bars

SAMPLES = Path(__file__).parents[2] / "dashboard" / "partwise_dashboard" / "samples"


def assert_adds_up(line, classes):
    concepts, add, remove = line["concepts"], line["ablation"]["add"], line["ablation"]["remove"]
    weights, contributions, areas = (sum(c[field] for c in concepts) for field in ("weight", "contribution", "area"))
    assert weights == pytest.approx(1) or (weights == 0 and line["probability"] == pytest.approx(1 / classes))
    assert contributions == pytest.approx(line["probability"] if line["logit"] is None else line["logit"])
    assert 0 <= areas <= 1 + 1e-9
    assert len(add) == len(remove) == len(concepts) + 1
    assert add[-1] == remove[0] == line["probability"]
    assert [add[0], remove[-1]] == pytest.approx([1 / classes] * 2)
    assert math.prod(step["probability"] for step in line["path"]) == pytest.approx(line["probability"])
    assert all(above["child"] == below["node"] for above, below in pairwise(line["path"]))
    assert line["path"][-1]["child"] == line["label"]


def assert_one_story(explanation):
    """Reads the sentence, the bars and the cards as they are shown, and holds each to the JSON's contributions."""
    story, concepts = explanation.story, explanation.to_json()["concepts"]
    whole = sum(abs(concept["contribution"]) for concept in concepts)
    true = {c["name"]: round(100 * c["contribution"] / whole) for c in concepts if c["weight"]}

    def number(text):
        return int(text.replace("−", "-"))

    rows = re.findall(r'<th scope="row".*?>(.*?)</th>.*?class="value".*?>(.*?)</td>', share_bars(story))
    bars = {html.unescape(name): number(text[:-1]) for name, text in rows if text.endswith("%")}
    assert bars == true and list(bars.values()) == sorted(true.values(), reverse=True)

    sides = {}
    for concept in story.ranked:
        stance, *rest = story.vote(concept)
        if concept.name not in true:
            assert stance == ("Switched off" if concept.present else "Not visible") and not rest
            continue
        assert number(rest[0].partition("%")[0]) == true[concept.name]
        sides[concept.name] = 0 if stance == "Cannot tell" else -1 if stance.startswith("Against") else 1
        assert stance == "Cannot tell" or stance.endswith(explanation.label)
        assert sides[concept.name] * true[concept.name] >= 0
    assert list(sides) == list(bars) and list(sides.values()) == sorted(sides.values(), reverse=True)

    praise, _, blame = story.summary.partition("Against it:")
    credited, blamed = (
        [name for name, share in bars.items() if f"the {name} ({share}%)".replace("(-", "(−") in text]
        for text in (praise, blame)
    )
    assert len(credited) + len(blamed) == story.summary.count("%)")
    assert credited == list(bars)[: len(credited)] and all(sides[name] == 1 for name in credited)
    assert bool(credited) == (1 in sides.values())
    assert blamed == [name for name, side in sides.items() if side == -1]
    if explanation.unfamiliar:
        words = " ".join([story.title, story.claim, story.runners_up, *map(story.stance, story.concepts)])
        assert "%" not in words and "Strongly" not in words and story.title != explanation.label
