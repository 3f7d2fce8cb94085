"""The one way in which `wrap`, `distil` and `induce` read someone else's classifier."""

import copy
import json
import os

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax
from torch import nn
from torchvision.transforms.functional import to_tensor

import partwise
from partwise import PartwiseError
from partwise.classifier import Classifier, class_names
from partwise.data import Sample
from support import tiny

SAMPLES = [Sample(name, 0, np.asarray(tiny.toy(name, 0))) for name in tiny.TOYS]
LOGITS = np.array([[2.0, -1.0, 0.5], [0.1, 0.3, 0.2], [-4.0, 3.0, 3.5], [5.0, 1.0, 0.0]])
KINDS = {
    "logits": lambda logits: logits,
    "log-probabilities": lambda logits: log_softmax(logits, axis=-1),
    "probabilities": lambda logits: softmax(logits, axis=-1),
    "percentages": lambda logits: 100 * softmax(logits, axis=-1),
}


def probabilities(predict, classes=("a", "b", "c"), transform=None):
    return Classifier(predict, classes, transform).ask(SAMPLES).exp().numpy()


@pytest.mark.parametrize("inside_a_function", [False, True])
def test_a_module_in_training_mode_answers_as_in_evaluation_and_is_left_as_it_was(inside_a_function):
    torch.manual_seed(0)
    frozen = nn.BatchNorm2d(3).eval()
    layers = [frozen, nn.BatchNorm2d(3), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Dropout(), nn.Linear(12, 3)]
    network = nn.Sequential(*layers)
    before = copy.deepcopy(network)
    if inside_a_function:
        found = probabilities(lambda images: network(torch.stack([to_tensor(image) for image in images])))
    else:
        found = probabilities(network, transform=to_tensor)
    assert [each.training for each in network.modules()] == [each.training for each in before.modules()]
    torch.testing.assert_close(network.state_dict(), before.state_dict(), rtol=0, atol=0)
    expected = before.eval()(torch.stack([to_tensor(sample.image()) for sample in SAMPLES])).softmax(dim=1)
    assert found == pytest.approx(expected.detach().numpy(), abs=1e-6)


@given(st.sampled_from(list(KINDS.values())), st.integers(0, 99))
def test_every_kind_of_score_gives_the_same_probabilities_and_the_same_path(kind, seed):
    chance = np.random.default_rng(seed)
    logits = LOGITS + chance.normal(size=LOGITS.shape)
    assert probabilities(lambda images: kind(logits)) == pytest.approx(softmax(logits, axis=1))
    tree = partwise.induce(chance.normal(size=(3, 5)), ["a", "b", "c"])
    assert tree.soft(kind(logits)[2]) == pytest.approx(tree.soft(logits)[2])


@pytest.mark.parametrize("output", [expit(LOGITS[:, 0]), expit(LOGITS[:, :1]), LOGITS[:, :1]])
def test_one_sigmoid_output_is_two_classes(output):
    found = probabilities(lambda images: output, ["healthy", "ill"])
    assert found == pytest.approx(np.stack([expit(-LOGITS[:, 0]), expit(LOGITS[:, 0])], axis=1))


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_last_layer_s_own_numbers_are_logits_even_between_0_and_1(outputs):
    layer = nn.Linear(3, outputs)
    layer.load_state_dict({"weight": torch.zeros(outputs, 3), "bias": torch.tensor([0.0, 0.5][-outputs:])})
    network = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), layer)
    assert probabilities(network, ["a", "b"], to_tensor)[:, 1] == pytest.approx([expit(0.5)] * 4)


@pytest.mark.parametrize("labels", [["A", "B", "C"], ["LABEL_0", "LABEL_1", "LABEL_2"]])
def test_a_pipeline_s_sorted_lists_are_matched_by_label(labels):
    rows = [sorted(zip(row, labels, strict=True), reverse=True) for row in softmax(LOGITS, axis=1)]
    answers = [[{"label": label, "score": score} for score, label in row] for row in rows]
    assert probabilities(lambda images: answers) == pytest.approx(softmax(LOGITS, axis=1))
    with pytest.raises(PartwiseError, match="2 of 3 classes"):
        probabilities(lambda images: [row[:2] for row in answers])


def test_a_last_layer_that_is_a_convolution_is_read_as_a_linear_one():
    torch.manual_seed(0)
    linear, convolution, names = nn.Linear(3, 6), nn.Conv2d(3, 6, 1), list("abcdef")
    convolution.load_state_dict({"weight": linear.weight[..., None, None], "bias": linear.bias})
    pool = nn.AdaptiveAvgPool2d(1)
    networks = nn.Sequential(pool, convolution), nn.Sequential(pool, nn.Flatten(), linear)
    first, second = (probabilities(network, names, to_tensor) for network in networks)
    assert first == pytest.approx(second, abs=1e-6)
    assert partwise.induce(convolution.weight, names).to_json() == partwise.induce(linear.weight, names).to_json()


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda images: expit(LOGITS), "multi-label"),
        (lambda images: np.full((4, 4), 0.25), r"shape \(4, 4\).*\(4, 3\)"),
        (lambda images: LOGITS.T, r"shape \(3, 4\)"),
        (lambda images: np.full((4, 3), np.nan), "NaN"),
        (lambda images: ["a"] * 4, "array of numbers"),
        (lambda images: [[{"label": name, "score": 0.3} for name in "xyz"]] * 4, "not the classes: x, y, z"),
        (lambda images: 1 / 0, "raised ZeroDivisionError: division by zero"),
        (nn.Linear(1, 3), "needs its `transform`"),
        ("absent_module:predict", "cannot be imported"),
        (None, "not a NoneType"),
    ],
)
def test_a_classifier_s_fault_is_named(predict, cause):
    with pytest.raises(PartwiseError, match=cause):
        probabilities(predict)


def test_the_tree_s_rules_refuse_a_multi_label_head():
    with pytest.raises(PartwiseError, match="multi-label"):
        partwise.induce(np.eye(3), ["a", "b", "c"]).soft(expit(LOGITS[0]))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("imagenet_class_index.json", json.dumps({"1": ["n01443537", "sea 2"], "0": ["n01440764", "forest"]})),
        ("labels.txt", "0 forest\n1 sea 2\n"),
        ("synset_words.txt", "n01440764 forest\nn01443537 sea 2"),
        ("classes.txt", "\ufeffforest\r\nsea 2\r\n\r\n"),
    ],
)
def test_names_are_read_from_files_without_their_numbers(name, text, tmp_path):
    (tmp_path / name).write_text(text, "utf-8")
    assert class_names(tmp_path / name) == class_names(str(tmp_path / name)) == ("forest", "sea 2")


def test_a_number_or_a_comma_of_a_label_s_own_is_kept():
    assert class_names(["1 euro", "2 euros"]) == ("1 euro", "2 euros")
    names = ["Pepper, bell, healthy", "Pepper, bell, spotted", "Tomato, ripe"]
    classifier = Classifier(print, names)
    assert classifier.labels == tuple(names) and classifier.find(["pepper", names[1].lower()]) == [None, 1]
    forks = partwise.induce([[1, 0], [1, 0.1], [0, 1]], names).names[3:]
    assert all(name in forks[0] for name in names[:2])


def test_classes_that_traded_names_are_told_from_a_weak_class():
    classifier, truths = Classifier(print, list("abcd")), [0, 1, 2, 3] * 4
    assert "B is called C, C is called B" in classifier.wrong_order(truths, [0, 2, 1, 3] * 4)
    assert classifier.wrong_order(truths, [0, 2, 3, 3] * 4) is None


def test_a_hugging_face_classifier_is_read_from_whole_safetensors_alone(tmp_path, monkeypatch):
    import transformers

    monkeypatch.setenv("DISABLE_SAFETENSORS_CONVERSION", "0")
    network = transformers.ResNetForImageClassification(
        transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], num_labels=2)
    )
    network.save_pretrained(tmp_path)
    (processor := transformers.ConvNextImageProcessor()).save_pretrained(tmp_path)
    expected = network.eval()(**processor([each.image() for each in SAMPLES], return_tensors="pt")).logits.softmax(1)
    classifier = Classifier(tmp_path, ["cat", "dog"])
    assert classifier.classes == ("cat", "dog") and Classifier(tmp_path, None).classes == ("LABEL_0", "LABEL_1")
    assert classifier.scores([each.image() for each in SAMPLES]).softmax(1) == pytest.approx(
        expected.detach(), abs=1e-5
    )
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"
    with pytest.raises(PartwiseError, match="order of the classes looks wrong"):
        Classifier(tmp_path, ["LABEL_1", "LABEL_0"])

    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(PartwiseError, match="cut short"):
        Classifier(tmp_path, None)
    weights.unlink()
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(PartwiseError, match="safetensors"):
        Classifier(tmp_path, None)
