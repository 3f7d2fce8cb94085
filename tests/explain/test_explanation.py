import dataclasses
import html
import itertools
import json
import math
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import partwise
from partwise import Explanation, PartwiseError
from partwise.charts import exports
from partwise.charts.explanation import gate_weights
from partwise.explain import table
from partwise.explain.story import percent
from partwise.images import Box, encode
from partwise.model.framing import Frame
from partwise.model.pixels import WHOLE
from support import tiny
from support.explanations import assert_adds_up, assert_one_story


@pytest.fixture(scope="module")
def explanation(toy_model):
    return toy_model.explain(tiny.toy("red toy", 99))


def imagined(explanation, seed, present=(True, True, True)):
    """The same evidence with random features, to reach cases that no toy gives."""
    experts = explanation.model.network.head.experts
    noise = torch.randn(experts.mean.shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    features = (experts.mean + noise * experts.scale)[None]
    changes = {"features": features, "logits": experts(features), "present": torch.tensor(present)}
    return dataclasses.replace(explanation.evidence, **changes)


def test_a_path_bytes_an_image_and_an_array_give_the_same_answer(toy_model, explanation, tmp_path):
    image = tiny.toy("red toy", 99)
    image.save(tmp_path / "toy.png")
    assert explanation.label == "Red toy"
    for photo in (tmp_path / "toy.png", str(tmp_path / "toy.png"), encode(image, "PNG"), np.asarray(image)):
        assert toy_model.explain(photo).to_json() == explanation.to_json()


@given(st.integers(0, 999), st.sets(st.integers(0, 2)), st.tuples(*[st.booleans()] * 3))
def test_the_json_adds_up_whatever_is_hidden_or_absent(explanation, seed, hidden, present):
    line = Explanation(explanation.model, imagined(explanation, seed, present), hidden).to_json()
    assert_adds_up(json.loads(json.dumps(line, allow_nan=False)), classes=4)
    assert [c["weight"] > 0 for c in line["concepts"]] == [there and k not in hidden for k, there in enumerate(present)]


def test_a_model_that_mixes_probabilities_has_no_logit(paper_folder):
    line = partwise.load(paper_folder).explain(tiny.toy("red toy", 99)).to_json()
    assert line["logit"] is None
    assert_adds_up(line, classes=4)


@pytest.mark.parametrize("concept", range(3))
def test_a_hidden_concept_changes_nothing(explanation, concept):
    model, one, other = explanation.model, imagined(explanation, 1), imagined(explanation, 2)
    mask = (torch.arange(3) == concept)[:, None]
    swapped = {name: torch.where(mask, getattr(other, name), getattr(one, name)) for name in ("features", "logits")}
    other = dataclasses.replace(one, **swapped)
    assert Explanation(model, one, [concept]).to_json() == Explanation(model, other, [concept]).to_json()
    assert Explanation(model, one).to_json() != Explanation(model, other).to_json()


def test_the_curves_are_what_hiding_really_gives(explanation):
    names = [concept.name for concept in sorted(explanation.concepts, key=lambda concept: -concept.weight)]
    for count in range(4):
        kept, removed = (explanation.hide(*gone).probabilities for gone in (names[count:], names[:count]))
        assert explanation.ablation.add[count] == pytest.approx(kept[explanation.index])
        assert explanation.ablation.remove[count] == pytest.approx(removed[explanation.index])


@given(st.integers(0, 999))
def test_shares_of_a_gap_sum_to_the_log_odds(explanation, seed):
    case = Explanation(explanation.model, imagined(explanation, seed))
    for rival in case.ranking[1:]:
        assert case.against(rival).total == pytest.approx(math.log(case.probability / case.probabilities[rival]))


@given(st.integers(0, 999))
def test_the_smallest_sets_match_a_search_by_hand(explanation, seed):
    case = Explanation(explanation.model, imagined(explanation, seed))
    names = case.card.concepts
    gone = [some for size in range(3) for some in itertools.combinations(names, size)]
    same = {some: case.hide(*some).label == case.label for some in gone}
    keep, flip = case.smallest_sets
    assert len(keep.concepts) == 3 - max(len(some) for some in gone if same[some])
    assert case.hide(*set(names) - set(keep.concepts)).label == case.label
    assert (flip and len(flip.concepts)) == min((len(some) for some in gone if not same[some]), default=None)
    assert flip is None or case.hide(*flip.concepts).label == flip.label != case.label


@given(st.integers(0, 999), st.sets(st.integers(0, 2)), st.tuples(*[st.booleans()] * 3), st.booleans())
def test_the_sentence_the_bars_and_the_cards_never_disagree(explanation, seed, hidden, present, unfamiliar):
    evidence = dataclasses.replace(imagined(explanation, seed, present), unfamiliar=unfamiliar)
    case = Explanation(explanation.model, evidence, hidden)
    for rival in case.ranking[1:]:
        assert_one_story(case, rival)


@given(st.integers(0, 999))
def test_curves_by_share_are_what_hiding_in_that_order_gives(explanation, seed):
    case = Explanation(explanation.model, imagined(explanation, seed))
    names = [concept.name for concept in sorted(case.concepts, key=lambda concept: -concept.share)]
    removed = [case.hide(*names[:count]).probabilities[case.index] for count in range(4)]
    assert case.curves("share").remove == pytest.approx(removed)


def test_top_and_why_not_agree_with_the_probabilities(explanation):
    (label, first), (rival, second) = explanation.top(2)
    assert (label, first) == (explanation.label, explanation.probability)
    assert sum(probability for _, probability in explanation.top(99)) == pytest.approx(1)
    gaps = explanation.why_not(rival.upper())
    assert tuple(gaps) == explanation.card.concepts and sum(gaps.values()) == pytest.approx(math.log(first / second))
    assert explanation.why_not(explanation.card.classes[explanation.ranking[1]]) == gaps
    with pytest.raises(PartwiseError, match="Did you mean Gold doll"):
        explanation.why_not("gold dol")


@given(st.integers(0, 999), st.sets(st.integers(0, 2), max_size=2))
def test_the_json_s_margins_sum_to_the_lead_over_its_rival(explanation, seed, hidden):
    case = Explanation(explanation.model, imagined(explanation, seed), hidden)
    line, (second, first) = case.to_json(), np.sort(case.probabilities)[-2:]
    assert case.probabilities[case.card.classes.index(line["rival"])] == second
    assert sum(concept["margin"] for concept in line["concepts"]) == pytest.approx(math.log(first / second))


@given(st.integers(0, 999))
def test_a_part_alone_has_one_figure_on_its_card_in_the_curve_and_with_the_rest_switched_off(explanation, seed):
    case = Explanation(explanation.model, imagined(explanation, seed))
    for k, concept in enumerate(case.concepts):
        alone = case.hide(*set(case.card.concepts) - {concept.name})
        assert (concept.guess, concept.guess_probability) == (alone.label, pytest.approx(alone.probability))
        if k == case.ablation.order[0]:
            assert case.ablation.add[1] == pytest.approx(alone.probabilities[case.index])
        if case.smallest_sets[0].concepts == (concept.name,):
            assert case.smallest_sets[0].probability == pytest.approx(alone.probability)


def test_the_features_give_the_experts_logits_and_are_the_caller_s_to_change(explanation):
    features, logits, experts = explanation.features, explanation.expert_logits, explanation.model.network.head.experts
    assert features.shape == (3, 2 * tiny.WIDTH) and logits.shape == (3, 4)
    assert experts(torch.from_numpy(features)[None])[0].numpy() == pytest.approx(logits)
    assert [explanation.card.labels[best] for best in logits.argmax(axis=1)] == [c.guess for c in explanation.concepts]
    features[:], logits[:] = 0, 0
    assert explanation.features.any() and explanation.expert_logits.any()


def test_with_no_part_to_read_no_surface_names_a_class(toy_model):
    photo = tiny.toy("red toy", 99)
    empty = toy_model.explain(photo, mask=np.full((128, 160), -1))
    assert (empty.label, empty.class_name, empty.probability, empty.top(), empty.spot()) == (None, None, None, [], None)
    frame = toy_model.explain_many([photo], hide=toy_model.card.concepts).to_frame()
    assert frame[["label", "class", "probability", "rival"]].isna().all(axis=None) and "no verdict" in frame.warning[0]
    written = table.to_csv([table.row(empty.card, "a.jpg", empty)]).decode()
    assert written.splitlines()[1].startswith('a.jpg,,,"No part is left')
    for surface in (json.dumps(empty.to_json()), repr(empty), empty._repr_html_(), written):
        assert not re.search("toy|doll", re.sub(r'src="[^"]*"', "", surface))


def test_an_unfamiliar_photo_s_row_is_no_surer_than_its_page(explanation):
    strange = Explanation(explanation.model, dataclasses.replace(explanation.evidence, unfamiliar=True))
    row = table.row(strange.card, "a.jpg", strange)
    assert (row["verdict"], row["probability"]) == ("Unfamiliar photo: Red toy (only a guess)", None)
    assert list(row)[:4] == ["photo", "verdict", "probability", "warning"] and "do not trust" in row["warning"]
    record = table.record(strange.card, "a.jpg", strange)
    assert record["unfamiliar"] and record["warning"] == row["warning"] and "% sure" not in strange._repr_html_()


def test_the_gate_s_chart_sets_this_photo_s_weights_against_the_usual_ones(explanation):
    usual = dict(zip(explanation.card.concepts, [0.5, 0.3, 0.2], strict=True))
    ranked = sorted(explanation.concepts, key=lambda concept: -concept.weight)
    assert exports.numbers(gate_weights(explanation, list(usual.values()))) == [
        *({"series": "This photo", "name": concept.name, "weight": concept.weight} for concept in ranked),
        *({"series": "Usually", "name": concept.name, "weight": usual[concept.name]} for concept in ranked),
    ]


def test_the_overlay_keeps_the_parts_colours_and_dims_the_rest(explanation):
    assignment = np.full((4, 4), -1)
    assignment[:, :2] = 0
    photo, box = Image.new("RGB", (120, 80), (200, 30, 30)), Box(0, 0, 120, 80)
    evidence = dataclasses.replace(
        explanation.evidence, photo=photo, region=box, frame=Frame(WHOLE, 4, 4), assignment=assignment
    )
    overlay = Explanation(explanation.model, evidence).overlay()
    assert overlay.size == photo.size
    assert overlay.getpixel((30, 40)) == pytest.approx((200, 30, 30), abs=8)
    assert overlay.getpixel((90, 40))[0] < 100


def test_a_notebook_shows_the_picture_the_verdict_and_the_bars(toy_model):
    explanation = toy_model.explain(tiny.toy(tiny.TRICKY, 99))
    view = explanation._repr_html_()
    assert "data:image/jpeg" in view and html.escape(explanation.story.summary) in view
    assert view.count('class="bar"') == 3 and "log-odds" not in view
    assert "&lt;b&gt;x" in view and "<b>x" not in view


@pytest.mark.parametrize(("share", "text"), [(0, "0%"), (0.004, "<1%"), (0.5, "50%"), (0.996, ">99%"), (1, ">99%")])
def test_percentages_never_round_to_certainty(share, text):
    assert percent(share) == text


def test_an_unknown_concept_is_refused_with_the_known_ones(explanation):
    assert explanation.hide(explanation.card.concepts[0].upper()).concepts[0].weight == 0
    with pytest.raises(PartwiseError, match=explanation.card.concepts[1]):
        explanation.hide("antenna")
