import csv
import dataclasses
import io
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from partwise import Explanation
from partwise.charts import explanation as charts
from partwise.charts import pictures
from partwise.charts.document import render_report
from partwise.charts.tree import Outline, photo_path
from partwise.explain.painting import smooth_regions
from partwise.explain.table import row, to_csv
from partwise.hierarchy.tree import Tree
from support import tiny


@pytest.fixture(scope="module")
def explanation(toy_model):
    return toy_model.explain(tiny.toy(tiny.TRICKY, 99))


def rows_of(outline):
    return [tuple(map(int, row)) for row in re.findall(r'aria-level="(\d+)" data-node="(\d+)"', outline.html())]


def test_the_curves_by_weight_are_the_json_s(explanation):
    drawn = [list(trace.y) for trace in charts.ablation_curves(explanation, "weight").data]
    assert drawn == list(explanation.to_json()["ablation"].values())


def test_only_the_children_of_open_nodes_are_rows():
    tree = Tree(((0, 1), (3, 2)))
    assert rows_of(Outline(tree, "abcde", {}, {4})) == [(1, 4), (2, 2), (2, 3)]
    assert rows_of(Outline(tree, "abcde", {}, {3})) == [(1, 4)]


def test_certain_forks_fold_away_and_the_close_one_stays(explanation):
    model = explanation.model
    (pair, *_), logits = model.tree.merges, torch.zeros(1, 3, 4, dtype=torch.float64)
    logits[..., pair] = 1000
    torn = Explanation(model, dataclasses.replace(explanation.evidence, logits=logits))
    assert torn.closest_fork == 4
    assert rows_of(photo_path(torn)) == [(1, model.tree.root), (2, 4), (3, pair[0]), (3, pair[1])]
    path = model.tree.path(torn.index)
    assert len(rows_of(photo_path(torn, opened=path))) == 2 * len(path) - 1


def test_the_report_follows_the_rival_and_says_what_was_switched_off(explanation):
    names, labels, last = explanation.card.concepts, explanation.card.labels, explanation.ranking[-1]
    assert f"Why not {labels[last]}?" in render_report(explanation, "a.jpg", rival=last)
    assert f"Switched off: the {names[1]}." in render_report(explanation.hide(names[1]), "a.jpg")
    blind = render_report(explanation.hide(*names), "a.jpg")
    assert "<h1>No verdict</h1>" in blind and not any(label in blind for label in labels)


@given(arrays(np.int64, (4, 5), elements=st.integers(-1, 3)))
def test_smoothing_leaves_the_middle_of_every_patch_with_its_owner(owner):
    regions = np.asarray(smooth_regions(owner, (5 * 21, 4 * 21)))
    assert np.array_equal(regions[10::21, 10::21], owner + 1)


def test_a_cutout_shows_its_own_patches_and_no_others(explanation):
    owner, reds = explanation.evidence.owner, np.array([40, 100, 160, 0], np.uint8)  # the last is the background's
    seen = Image.fromarray(reds[owner].repeat(50, axis=0).repeat(50, axis=1)).convert("RGB")
    coded = Explanation(explanation.model, dataclasses.replace(explanation.evidence, seen=seen))
    for k in range(3):
        shown = np.asarray(pictures.cutout(coded, k))[..., 0]
        assert (shown[shown != pictures.GROUND[0]] == reds[k]).mean() > 0.9


def test_typed_text_stays_text_in_charts_reports_and_csv(explanation):
    assert "&lt;b&gt;x *y* $z$" in photo_path(explanation).html()
    report = render_report(explanation, "<script>alert(1)</script>.jpg")
    assert "<script>alert" not in report and "<b>x" not in report
    table = to_csv([row(explanation.card, "=1+1.jpg", explanation), row(explanation.card, "é.jpg", None)])
    _, first, second = csv.reader(io.StringIO(table.decode("utf-8-sig")))
    assert (first[0], first[1][:2], float(first[2])) == ("'=1+1.jpg", "'=", explanation.probability)
    assert (second[0], second[-1]) == ("é.jpg", "No face was found.")
