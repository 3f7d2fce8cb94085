"""`partwise.wrap`: explanations of someone else's classifier, which all come from asking it again."""

import copy
import json
import math
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.special import softmax
from torch import nn
from torchvision.transforms.functional import to_tensor

import partwise
from partwise import PartwiseError
from partwise.explain import many, table
from partwise.explain.bars import margin_bars
from partwise.explain.route import Route
from partwise.hierarchy.rules import RULES
from support import tiny
from support.classifiers import CLASSES, by_head, on_its_ground, write_on_their_grounds
from support.explanations import SAMPLES

PHOTO = on_its_ground("green toy", 50)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_on_their_grounds(tmp_path_factory.mktemp("photos"), each=4)


@pytest.fixture(scope="module")
def parts(photos):
    """Found by the real backbone, since random weights cannot see a head."""
    return partwise.wrap(by_head, CLASSES, photos)


def curved(images):
    """The parts do not add up in this one."""
    return np.tanh(by_head(images)) * 3 + [[np.asarray(image).std() / 20, 0, 1] for image in images]


def greyed(photo, mask):
    return Image.fromarray(np.where(mask[..., None], 117, photo).astype(np.uint8))


def lead(predict, photo, explanation):
    logits = predict([photo])[0]
    return logits[explanation.index] - logits[explanation.ranking[1]]


def test_a_classifier_is_shown_to_go_by_the_head_or_by_the_background():
    def by_green_head(images):
        red, green, blue = np.moveaxis(np.stack(images).astype(int), -1, 0)
        return np.outer(((green > red + 25) & (green > blue) & (red < 60)).mean(axis=(1, 2)), [0, 900]) - [1, 2]

    def by_corners(images):
        corners = np.stack(images)[:, [0, 0, -1, -1], [0, -1, 0, -1]]
        return np.outer((corners != 117).any(axis=-1).sum(axis=1), [0, 1]) - [1, 2]

    birds = partwise.load("birds")
    for predict, part in ((by_green_head, "head"), (by_corners, "background")):
        explanation = partwise.wrap(predict, ["other", "mallard"], birds).explain(
            SAMPLES / "birds" / "mallard-drake.jpg"
        )
        assert explanation.label == "Mallard" and explanation.story.summary.endswith(f" the {part}.")
        assert [each.name for each in explanation.story.deciders] == [part] and explanation.hide(part).label == "Other"


def test_every_figure_is_the_classifier_s_own_answer_to_a_painted_photo(parts):
    explanation = partwise.wrap(curved, CLASSES, parts).explain(PHOTO)
    line, mask, own = json.loads(json.dumps(explanation.to_json())), explanation.mask, softmax(curved([PHOTO])[0])
    assert (line["class"], line["probability"]) == (CLASSES[own.argmax()], pytest.approx(own.max()))
    assert [each["name"] for each in line["concepts"]] == [*parts.parts.card.concepts, "background"]
    assert {each["weight"] for each in line["concepts"]} == {None}
    assert sum(each["area"] for each in line["concepts"]) == pytest.approx(1)

    whole, count = lead(curved, PHOTO, explanation), len(line["concepts"])
    margins = [whole - lead(curved, greyed(PHOTO, mask == k), explanation) for k in range(count)]
    assert [each["margin"] for each in line["concepts"]] == pytest.approx(margins)
    assert line["remainder"] == pytest.approx(whole - sum(margins)) and abs(line["remainder"]) > 0.1
    assert table.record(explanation.card, "", explanation)["remainder"] == line["remainder"]
    assert "no one part" in margin_bars(explanation.story) and "painting it grey" in explanation._repr_html_()

    order = sorted(range(count), key=lambda k: (k not in mask, -margins[k]))
    removed = softmax(curved([greyed(PHOTO, np.isin(mask, order[:n])) for n in range(count + 1)]), axis=1)
    assert line["ablation"]["remove"] == pytest.approx(removed[:, explanation.index])
    first, second = (explanation.card.concepts[k] for k in order[:2])
    assert explanation.hide(first).hide(second).probabilities == pytest.approx(removed[2])
    assert math.prod(step["probability"] for step in line["path"]) == pytest.approx(line["probability"])


@pytest.mark.parametrize("rule", RULES)
def test_a_fork_s_margins_are_what_it_loses_without_each_part(rule, parts):
    explanation = partwise.wrap(curved, CLASSES, parts).explain(PHOTO)
    route, root = Route(explanation, rule), explanation.model.tree.root
    contest = route.contest(root)

    def log_odds(route):
        return math.log(route.turns[contest.first] / route.turns[contest.second])

    lost = [log_odds(route) - log_odds(Route(explanation.hide(name), rule)) for name in explanation.card.concepts]
    assert contest.total == pytest.approx(log_odds(route)) and contest.margins == pytest.approx(lost)


def test_ranking_the_parts_takes_one_pass_for_each_and_none_is_repeated(parts):
    asked = []
    model = partwise.wrap(lambda images: asked.extend(images) or curved(images), CLASSES, parts)
    asked.clear()
    explanation = model.explain(PHOTO)
    explanation.why_not("red toy"), explanation.why_not("gold doll"), explanation.hide("background").label
    assert len(asked) == 1 + len(np.unique(explanation.mask)) and asked[0].tobytes() == PHOTO.tobytes()


def test_the_spot_is_the_mark_that_the_classifier_looks_for_and_repainting_erases_it(parts):
    photo = PHOTO.copy()
    photo.paste("magenta", (2, 2, 16, 16))
    mark = (np.asarray(photo) == (255, 0, 255)).all(axis=-1)

    def by_mark(images):
        return np.array([[-1, (np.asarray(each) == (255, 0, 255)).all(axis=-1).sum() / 40 - 2] for each in images])

    model = partwise.wrap(by_mark, ["plain", "marked"], parts)
    explanation = model.explain(photo)
    spot = explanation.spot()
    in_its_part = explanation.mask == model.card.concepts.index(spot.concept)
    assert spot.mask[mark & in_its_part].mean() > 0.8 and spot.mask.mean() < 0.1
    erased = model.explain(photo, mask=np.where(spot.mask, -1, explanation.mask))
    assert erased.probabilities == pytest.approx(softmax(by_mark([greyed(photo, spot.mask)])[0]))
    assert spot.drop == pytest.approx(spot.mask[mark].sum() / 40)


def test_in_a_box_the_classifier_is_given_the_box(toy_model):
    explanation = partwise.wrap(curved, CLASSES, toy_model).explain(PHOTO, box=(0.25, 0, 0.75, 0.5))
    assert explanation.probabilities == pytest.approx(softmax(curved([PHOTO.crop((40, 0, 120, 64))])[0]))


def test_photos_that_show_a_wrong_order_or_do_not_exist_are_pointed_out(photos, caplog):
    partwise.wrap(by_head, CLASSES, photos)
    assert not caplog.text
    partwise.wrap(by_head, CLASSES[::-1], photos)
    assert "order of the classes looks wrong" in caplog.text
    with pytest.raises(PartwiseError, match=r"bird: .*does not exist"):
        partwise.wrap(by_head, CLASSES, "bird")


def test_the_tree_comes_from_the_last_layer_or_from_the_answers_alone(toy_model):
    layer, names = nn.Linear(3, 4), list("abcd")
    layer.weight.data = torch.tensor([[9.0, 0, 0], [0, 9, 1], [8, 0, 1], [0, 8, 0]])
    network = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), layer)

    def predict(images):
        return network(torch.stack([to_tensor(image) for image in images]))[:, [1, 0, 2, 3]].softmax(dim=1)

    assert partwise.wrap(network, names, toy_model, to_tensor).tree == partwise.induce(layer.weight, names).tree
    assert sorted(partwise.wrap(predict, names, toy_model).tree.merges[:2]) == [(0, 3), (1, 2)]
    given = partwise.induce([[1, 0], [1, 0.1], [0, 1], [0.1, 1]], names)
    assert sorted(partwise.wrap(predict, names, toy_model, tree=given).tree.merges[:2]) == [(0, 1), (2, 3)]


def test_explanations_of_both_kinds_can_be_copied_and_pickled_without_their_weights(toy_model):
    for model in (toy_model, partwise.wrap(by_head, CLASSES, toy_model)):
        explanation, second = model.explain(PHOTO, hide=model.card.concepts[0]), model.card.concepts[1]
        restored = pickle.loads(pickle.dumps(explanation))
        assert restored.model.network is not model.network and b"Network" not in pickle.dumps(explanation)
        for other in (restored, copy.copy(explanation), copy.deepcopy(explanation)):
            assert other.hide(second).to_json() == explanation.hide(second).to_json()


def test_the_spot_of_a_late_photo_of_many_is_that_of_the_photo_alone(toy_model, monkeypatch):
    monkeypatch.setattr(many, "KEPT_WHOLE", 0)
    photos = [tiny.toy(name, 50) for name in tiny.TOYS]
    for model in (toy_model, partwise.wrap(by_head, CLASSES, toy_model)):
        late, alone = [each.spot() for each in model.explain_many(photos)], [model.explain(p).spot() for p in photos]
        assert any(alone) and [spot and spot.drop for spot in late] == pytest.approx([s and s.drop for s in alone])
