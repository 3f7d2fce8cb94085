import csv
import dataclasses
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from partwise import Explanation
from partwise.charts import evaluation, pictures
from partwise.charts import explanation as charts
from partwise.evaluation.selection import Blame
from partwise.explain.overlay import smooth_regions
from partwise.explain.table import row, to_csv
from support import tiny


@pytest.fixture(scope="module")
def explanation(toy_model):
    return toy_model.explain(tiny.toy(tiny.TRICKY, 99))


def test_the_curves_by_weight_are_the_json_s(explanation):
    drawn = [list(trace.y) for trace in charts.ablation_curves(explanation, "weight").data]
    assert drawn == list(explanation.to_json()["ablation"].values())


@given(arrays(np.int64, (4, 5), elements=st.integers(-1, 3)))
def test_smoothing_leaves_the_middle_of_every_patch_with_its_owner(assignment):
    regions = np.asarray(smooth_regions(assignment, (5 * 21, 4 * 21)))
    assert np.array_equal(regions[10::21, 10::21], assignment + 1)


def test_a_cutout_shows_its_own_patches_and_no_others(explanation):
    assignment, reds = (
        explanation.evidence.assignment,
        np.array([40, 100, 160, 0], np.uint8),
    )  # the last is the background's
    seen = Image.fromarray(reds[assignment].repeat(50, axis=0).repeat(50, axis=1)).convert("RGB")
    coded = Explanation(explanation.model, dataclasses.replace(explanation.evidence, seen=seen))
    for k in range(3):
        shown = np.asarray(pictures.cutout(coded.evidence, k))[..., 0]
        assert (shown[shown != pictures.GROUND[0]] == reds[k]).mean() > 0.9


def test_typed_text_stays_text_in_a_csv(explanation):
    table = to_csv(
        [row(explanation.card, "=1+1.jpg", explanation), row(explanation.card, "é.jpg", "No face was found.")]
    )
    header, first, second = csv.reader(io.StringIO(table.decode("utf-8-sig")))
    assert (first[0], first[1][:2], float(first[2])) == ("'=1+1.jpg", "'=", explanation.probability)
    assert (second[0], second[header.index("warning")]) == ("é.jpg", "No face was found.")


@pytest.mark.parametrize(("of_mistakes", "sign"), [(True, 1), (False, -1)])
def test_the_part_that_did_most_for_a_verdict_has_the_longest_bar_to_the_right(toy_model, of_mistakes, sign):
    means = (3.0 * sign, -1.0 * sign, -0.001 * sign)  # blame counts against the true class
    (bars,) = evaluation.blame(toy_model.card, Blame(5, of_mistakes, means, (5, 0, 2), None)).data
    assert bars.text == ("75%", "−25%", "0%") and bars.x[0] > 0


def test_a_part_that_votes_with_no_patches_is_pictured_as_nothing_found(toy_model):
    evidence = toy_model.explain(tiny.toy("red toy", 99)).evidence
    emptied = dataclasses.replace(evidence, assignment=np.where(evidence.assignment == 0, -1, evidence.assignment))
    unseen = dataclasses.replace(emptied, present=~evidence.present)
    assert [len(pictures.cutout(each, 0).getcolors(9999)) > 1 for each in (emptied, unseen)] == [True, False]
