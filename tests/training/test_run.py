import contextlib
import math
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import partwise
from partwise.checkpoint import folder as checkpoint
from partwise.checkpoint.card import read_card
from partwise.checkpoint.network import Network
from partwise.data import open_dataset
from partwise.evaluation.measurement import evaluate
from partwise.evaluation.report import image_key, read_report
from partwise.features import cache
from partwise.features.tables import FeatureTable
from partwise.model.experts import Experts
from partwise.recipes.loader import load_recipe
from partwise.recipes.schema import ExpertSettings, FineTuning
from partwise.training import loop
from partwise.training.discriminant import RIDGE
from partwise.training.experts import fit_experts, out_of_fold_logits
from partwise.training.partition import PartitionLosses, partition_classifier
from partwise.training.pipeline import Batch
from support import tiny
from support.server import free_port


class Killed(BaseException):
    pass


def weights(folder):
    return load_file(folder / "weights.safetensors")


def assert_same_model(folder, other):
    """Up to the last bits, which depend on where in memory a matrix happens to lie."""
    torch.testing.assert_close(weights(folder), weights(other), atol=1e-4, rtol=2e-3)
    ours, theirs = read_report(folder), read_report(other)
    assert (ours.predictions, ours.black_box) == (theirs.predictions, theirs.black_box)
    torch.testing.assert_close(ours.training_curves, theirs.training_curves, atol=1e-4, rtol=0)


def test_the_toys_are_learnt_and_only_trained_weights_are_saved(toy_folder):
    report = read_report(toy_folder)
    assert report.accuracy == 1 and report.images == 8
    assert not any("backbone" in name for name in weights(toy_folder))
    assert [trial.weight for trial in report.supervision] == [0, 1]


@pytest.mark.parametrize("name", ["toy_folder", "tuned_folder", "paper_folder"])
def test_the_report_evaluate_and_explain_all_agree(name, request, toys):
    folder = request.getfixturevalue(name)
    report, model = read_report(folder), partwise.load(folder)
    assert evaluate(folder, model.card, toys, "test")[0].confusion == report.confusion
    for sample in open_dataset(toys).test:
        assert model.explain(sample.image()).index == report.predictions[image_key(sample.name)]


def test_evaluation_matches_classes_by_name_and_keeps_the_saved_split(toy_folder, toys, tmp_path):
    fewer = shutil.copytree(toys, tmp_path / "fewer", ignore=shutil.ignore_patterns("gold doll"))
    scores, _ = evaluate(toy_folder, read_card(toy_folder), fewer, "test")
    assert (scores.accuracy, scores.images) == (1, 6)
    (fewer / "red toy").rename(fewer / "teapot")
    assert evaluate(toy_folder, read_card(toy_folder), fewer, "test")[0].images == 4


def test_convolutional_experts_learn_the_toys_from_scratch(backbones, toys, tmp_path):
    model = partwise.load(tiny.trained(tiny.CONVOLUTIONAL, backbones, toys, tmp_path / "model"))
    assert [model.explain(tiny.toy(name, 99)).class_name for name in tiny.TOYS] == list(tiny.TOYS)


def test_two_classes_of_five_images_are_enough(backbones, toys, tmp_path):
    few = shutil.copytree(toys, tmp_path / "few", ignore=shutil.ignore_patterns("*x*", "green*", "[5-9].*", "1?.*"))
    model = partwise.load(tiny.trained(tiny.FROZEN, backbones, few, tmp_path / "model"))
    explanation = model.explain(tiny.toy("gold doll", 99))
    assert explanation.label == "Gold doll" and explanation.probability < 0.99


def test_the_discriminant_of_two_classes_is_fisher_s():
    torch.manual_seed(0)
    labels = torch.arange(300) % 3 // 2  # twice as many of the first class
    features = torch.randn(300, 4) @ torch.randn(4, 4) + 2 * labels[:, None]
    experts = Experts(1, 4, 2)
    table = FeatureTable(features[:, None], torch.ones(300, 1) > 0, labels)
    fit_experts(experts, table, ExpertSettings(layers=1))
    means = torch.stack([features[labels == label].mean(dim=0) for label in (0, 1)])
    within = torch.cov((features - means[labels]).T, correction=0)
    fisher = torch.linalg.solve(within + RIDGE * within.trace() / 4 * torch.eye(4), means[1] - means[0])
    assert torch.cosine_similarity(experts.weight[0, 1], fisher, dim=0) > 0.9999
    assert experts(means.mean(dim=0)[None, None]).abs().max() < 1e-4


def test_joint_experts_cancel_the_noise_that_their_concepts_share():
    torch.manual_seed(0)
    labels, noise = torch.arange(2000) % 2, 2 * torch.randn(2000)
    features = torch.stack([2 * labels - 1 + noise, noise], dim=1)[..., None]  # the second tells nothing alone
    table = FeatureTable(features, torch.ones(2000, 2) > 0, labels)

    def accuracy(**settings):
        fit_experts(experts := Experts(2, 1, 2), table, ExpertSettings(layers=1, **settings))
        return (experts(features).sum(dim=1).argmax(dim=1) == labels).float().mean()

    assert accuracy() < 0.8 and accuracy(joint_ridges=(0.01, 0.01)) == 1


def test_its_own_share_turns_round_an_expert_that_the_joint_solution_made_judge_backwards():
    torch.manual_seed(0)
    labels = torch.arange(2000) % 2
    features = (torch.outer(2.0 * labels - 1, torch.tensor([2.0, 1.0])) + torch.randn(2000, 1))[..., None] + 3
    table = FeatureTable(features, torch.ones(2000, 2) > 0, labels)

    def logits(**settings):
        fit_experts(experts := Experts(2, 1, 2), table, ExpertSettings(layers=1, **settings))
        return experts(features)

    def second_alone(own_share):
        return (logits(joint_ridges=(0.3, 0.3), own_share=own_share)[:, 1].argmax(dim=1) == labels).float().mean()

    assert second_alone(0) < 0.2 and second_alone(0.75) > 0.8
    torch.testing.assert_close(logits(joint_ridges=(0.3, 0.3), own_share=1), logits() / 2**0.5)


@pytest.mark.parametrize("solver", ["discriminant", "descent"])
def test_out_of_fold_logits_come_from_experts_that_never_saw_the_image(solver):
    torch.manual_seed(0)
    table = FeatureTable(torch.randn(60, 1, 200), torch.ones(60, 1) > 0, torch.arange(60) % 2)
    experts = Experts(1, 200, 2)
    fit_experts(experts, table, ExpertSettings(solver=solver))
    own, blind = (
        out_of_fold_logits(experts, table, ExpertSettings(solver=solver), folds)[:, 0].argmax(1) for folds in (1, 3)
    )
    assert (own == table.label).all() and (blind == table.label).float().mean() < 0.7


def test_the_partition_s_loss_is_l_cls_plus_eq_2(backbones, tmp_path):
    recipe = load_recipe(str(tiny.write_recipe(tiny.PAPER, backbones, tmp_path / "paper.toml")))
    partitioner = Network(recipe, 4).partitioner
    objective = PartitionLosses(partitioner, partition_classifier(3, partitioner.backbone.width, 4), FineTuning())
    objective.requires_grad_(False)
    objective.classifier.together.weight.zero_()
    objective.classifier.together.bias[:] = torch.tensor([0.4, 0.3, 0.2, 0.1]).log()
    batch = Batch(torch.rand(1, 3, 64, 64), None, None, torch.eye(4)[:1], None, torch.zeros(1, 8, 2))
    total, l_cls, l_r = objective(batch, 0).tolist()
    assert l_cls == pytest.approx(-math.log(0.4)) and total == pytest.approx(l_cls + l_r)


def test_a_run_killed_after_every_step_resumes_to_the_same_model(tuned_folder, backbones, toys, tmp_path, monkeypatch):
    written, images, write = [], [], cache.write

    def write_then_die(name, tensors, durable=True):
        write(name, tensors, durable)
        images.append(name)
        if durable or len(images) % 17 == 0:
            written.append(name)
            raise Killed

    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "write", write_then_die)
    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", -1)
    while not (tmp_path / "tuned").exists():
        assert len(written) < 100
        with contextlib.suppress(Killed):
            tiny.trained(tiny.TUNED, backbones, toys, tmp_path / "tuned")
    assert len(written) > 30
    assert_same_model(tmp_path / "tuned", tuned_folder)


def test_a_kill_while_saving_leaves_no_half_checkpoint(toy_folder, backbones, toys, tmp_path, monkeypatch):
    def die_at_the_report(path, contents):
        assert not (tmp_path / "toys").exists()
        if path.name == "report.json":
            raise Killed
        write_whole(path, contents)

    write_whole = checkpoint.write_whole
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(checkpoint, "write_whole", die_at_the_report)
        tiny.trained(tiny.FROZEN, backbones, toys, tmp_path / "toys")
    assert_same_model(tiny.trained(tiny.FROZEN, backbones, toys, tmp_path / "toys"), toy_folder)


def test_two_processes_under_torchrun_reach_the_same_weights_as_one(backbones, toys, tmp_path, monkeypatch):
    # Adam turns a gradient that is only rounding noise into a whole step, so this compares under SGD.
    text = tiny.TUNED.replace("batch = 8", 'batch = 7\noptimiser = "sgd"')
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")
    monkeypatch.setenv("PARTWISE_DEVICE", "cpu")
    alone = tiny.trained(text, backbones, toys, tmp_path / "one")
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    command = ["-m", "partwise", "train", tmp_path / "one.toml", "--data", toys, "--out", tmp_path / "two"]
    done = subprocess.run([sys.executable, *launch, *command], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and done.stdout.count("To explore it") == 1, done.stderr[-2000:]
    torch.testing.assert_close(weights(tmp_path / "two"), weights(alone), atol=2e-3, rtol=2e-3)
    curves = [read_report(folder).training_curves["Tuning"]["loss"] for folder in (alone, tmp_path / "two")]
    assert len(curves[0]) == len(curves[1]) == 12
