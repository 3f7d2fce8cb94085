import dataclasses
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import partwise
from partwise.explain.spot import search
from support import tiny


@pytest.fixture(scope="module")
def wing(toy_model):
    """A dark part of 12 by 12 patches."""
    evidence = toy_model.explain(tiny.toy("red toy", 99)).evidence
    return dataclasses.replace(evidence, assignment=np.zeros((12, 12), int), pixels=torch.zeros(3, 168, 168).byte())


@given(st.integers(0, 10), st.integers(0, 9))
def test_a_mark_is_found_whole_though_the_expert_needs_only_a_piece_of_it(wing, row, column):
    mark = np.zeros((12, 12), bool)
    mark[row : row + 2, column : column + 3] = True
    pixels = 255 * torch.from_numpy(mark.repeat(14, 0).repeat(14, 1)).expand(3, -1, -1).byte()
    spot = search(dataclasses.replace(wing, pixels=pixels), 0, lambda gone: gone[:, mark].all(axis=1).astype(float))
    assert spot[mark].all() and spot.mean() < 0.25


@pytest.mark.parametrize("loss", [lambda gone: 0.1 * gone[:, 0, 0], lambda gone: 2 * gone.mean(axis=(1, 2))])
def test_nothing_is_marked_where_little_is_lost_or_every_place_counts_alike(wing, loss):
    assert search(wing, 0, loss) is None


def test_the_drop_is_what_erasing_the_mask_really_costs(toy_model):
    found = 0
    for name in tiny.TOYS:
        photo = tiny.toy(name, 99)
        before = toy_model.explain(photo)
        for rival in before.ranking[1:]:
            if (spot := before.spot(before.card.labels[rival])) is None:
                continue
            found += 1
            margins = before.why_not(before.card.labels[rival])
            own = before.mask == before.card.concepts.index(spot.concept)
            assert spot.concept == max(margins, key=margins.get) and spot.mask.dtype == bool and own[spot.mask].all()
            after = toy_model.explain(photo, mask=np.where(spot.mask, -1, before.mask))
            leads = [math.log(each.probabilities[before.index] / each.probabilities[rival]) for each in (before, after)]
            assert 0 < spot.drop == pytest.approx(leads[0] - leads[1])
    assert found


def test_a_search_holds_when_another_part_is_switched_off(toy_model, monkeypatch):
    cases = [(toy_model.explain(tiny.toy(name, 99)), rival, {}) for name in tiny.TOYS for rival in range(4)]
    whole, rival, known = next(case for case in cases if case[0].spot_against(*case[1:]))
    part = whole.hide(*set(whole.card.concepts) - {whole.spot_against(rival, known).concept})
    afresh = part.spot_against(rival)
    monkeypatch.setattr(toy_model.network.encoder, "forward", None)
    kept = part.spot_against(rival, known)
    assert (kept.drop, kept.share) == (afresh.drop, afresh.share) and (kept.patches == afresh.patches).all()


def test_there_is_no_spot_against_the_verdict_itself_or_for_pooled_experts(toy_model, paper_folder):
    assert toy_model.explain(tiny.toy("red toy", 99)).spot("red toy") is None
    assert partwise.load(paper_folder).explain(tiny.toy("red toy", 99)).spot() is None
