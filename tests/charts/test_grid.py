import dataclasses
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import partwise
from partwise import Explanation, PartwiseError
from partwise.charts import pictures
from support import tiny
from support.classifiers import CLASSES, by_head


def texts(grid):
    return [text.text for text in ElementTree.fromstring(grid.file("svg")).findall("{*}text")]


def test_a_grid_gives_each_photo_s_weights_under_the_parts_names(toy_model):
    explanations = toy_model.explain_many([tiny.toy("red toy", 99), tiny.toy("green toy", 98)])
    shown = texts(partwise.grid(explanations))
    assert shown[:5] == ["photo", *toy_model.card.concepts, "all parts"]
    weights = [part["weight"] for each in explanations for part in each.to_json()["concepts"]]
    expected = [f"weight {weight:.0%}" if weight else "not visible" for weight in weights]
    assert [text for text in shown if text.startswith(("weight", "not"))] == expected


def test_a_part_is_lit_where_it_lies_and_nowhere_else(toy_model):
    evidence = toy_model.explain(tiny.toy("red toy", 99)).evidence
    thirds = np.arange(3).repeat(2)[:, None].repeat(6, axis=1)
    frame = evidence.frame._replace(box=(0, 0, 1, 1), rows=6, columns=6)
    black = Image.new("RGB", evidence.photo.size)
    banded = Explanation(toy_model, dataclasses.replace(evidence, assignment=thirds, frame=frame, photo=black))
    _, *parts, _ = pictures.lit_parts(banded, 120)
    lit = [[max(part.getpixel((part.width // 2, part.height * y // 6))) < 50 for y in (1, 3, 5)] for part in parts]
    assert np.array_equal(lit, np.eye(3))


def test_a_part_with_no_say_has_words_in_place_of_a_weight(toy_model):
    evidence = toy_model.explain(tiny.toy("red toy", 99)).evidence
    unseen = dataclasses.replace(evidence, present=evidence.present.new_tensor([False, True, True]))
    shown = texts(partwise.grid(Explanation(toy_model, unseen, hidden=[1])))
    assert shown[-3:] == ["not visible", "switched off", "weight 100%"]


def test_a_wrapped_classifier_shows_pulls_and_its_names_stay_text(toy_model):
    wrapped = partwise.wrap(by_head, ["<b>é&\x07$", *CLASSES[1:]], toy_model)
    shown = " ".join(texts(partwise.grid(wrapped.explain(tiny.toy("red toy", 99)))))
    assert "<b>é&" in shown and shown.count("pull") + shown.count("not visible") == 4 and "weight" not in shown


def test_a_grid_is_saved_by_the_ending_of_its_name(toy_model, tmp_path):
    grid = partwise.grid(toy_model.explain(tiny.toy("red toy", 99)))
    for name, start in {"a.PNG": b"\x89PNG", "a.svg": b"<svg", "a.pdf": b"%PDF"}.items():
        grid.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert Image.open(io.BytesIO(grid.file("png"))).getpixel((0, 0)) == (255, 255, 255)
    for name, cause in {"a.doc": "ends in .png", "a.svg/b.png": "cannot be written"}.items():
        with pytest.raises(PartwiseError, match=cause):
            grid.save(tmp_path / name)


@pytest.mark.parametrize("given", [[], "photo.jpg", None, ["photo.jpg"]])
def test_a_grid_needs_explanations(given):
    with pytest.raises(PartwiseError, match="explain_many"):
        partwise.grid(given)


def test_the_paper_s_model_has_a_weight_for_every_concept(paper_folder):
    explanation = partwise.load(paper_folder).explain(tiny.toy("red toy", 99))
    weights = [f"weight {concept.weight:.0%}" for concept in explanation.concepts]
    assert texts(partwise.grid(explanation))[-len(weights) :] == weights
