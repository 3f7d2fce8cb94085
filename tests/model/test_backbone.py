import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file

from partwise import PartwiseError
from partwise.model.pretrained import load_backbone
from partwise.recipes.schema import BackboneSettings
from partwise.runtime import hardware


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(PartwiseError, match=r"could not be downloaded .* `hf download nobody/nothing"):
        load_backbone(BackboneSettings(name="nobody/nothing"))


def test_a_damaged_or_foreign_backbone_is_named(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"half a file")
    with pytest.raises(PartwiseError, match="damaged"):
        load_backbone(BackboneSettings(name=str(tmp_path)))
    save_file({"words": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(PartwiseError, match="neither a DINOv2 nor"):
        load_backbone(BackboneSettings(name=str(tmp_path)))


def test_a_wrong_precision_or_device_is_named(monkeypatch):
    monkeypatch.setenv("PARTWISE_PRECISION", "int4")
    monkeypatch.setenv("PARTWISE_DEVICE", "abacus")
    for ask, word in ((hardware.precision, "int4"), (hardware.device, "abacus")):
        with pytest.raises(PartwiseError, match=word):
            ask()
