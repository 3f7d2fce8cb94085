import pytest
import torch

import partwise
from partwise.evaluation.report import read_report
from support import tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-2), ("bfloat16", 0.15)])
def test_a_gpu_explains_as_the_processor_does(toy_folder, monkeypatch, precision, tolerance):
    def probabilities(device, precision):
        monkeypatch.setenv("PARTWISE_DEVICE", device)
        monkeypatch.setenv("PARTWISE_PRECISION", precision)
        return partwise.load(toy_folder).explain(tiny.toy("red toy", 99)).probabilities

    assert probabilities("cuda", precision) == pytest.approx(probabilities("cpu", "float32"), abs=tolerance)


@pytest.mark.parametrize("recipe", [tiny.FROZEN, tiny.STRETCHES], ids=["frozen", "tuned"])
def test_a_model_trained_on_a_gpu_works_on_the_processor(recipe, backbones, toys, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PARTWISE_DEVICE", "cuda")
    folder = tiny.trained(recipe, backbones, toys, tmp_path / "model")
    monkeypatch.setenv("PARTWISE_DEVICE", "cpu")
    assert read_report(folder).accuracy > 0.8
    assert partwise.load(folder).explain(tiny.toy("red toy", 99)).class_name == "red toy"
