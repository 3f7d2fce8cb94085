import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file

from partwise import PartwiseError
from partwise.images import load_photo
from partwise.model.pixels import crop, normalise
from partwise.model.pretrained import fetch, load_backbone
from partwise.recipes.loader import load_recipe
from partwise.recipes.schema import BackboneSettings
from partwise.runtime import hardware
from support import tiny
from support.explanations import SAMPLES


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(PartwiseError, match=r"could not be downloaded .* `hf download nobody/nothing"):
        load_backbone(BackboneSettings(name="nobody/nothing"))


def test_a_missing_or_empty_folder_is_named_as_such(tmp_path):
    for folder, cause in {tmp_path / "absent": "does not exist", tmp_path: "has no model.safetensors"}.items():
        with pytest.raises(PartwiseError, match=cause) as raised:
            load_backbone(BackboneSettings(name=str(folder)))
        assert "huggingface" not in str(raised.value)


def test_a_damaged_or_foreign_backbone_is_named(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"half a file")
    with pytest.raises(PartwiseError, match="damaged"):
        load_backbone(BackboneSettings(name=str(tmp_path)))
    save_file({"words": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(PartwiseError, match="neither a DINOv2 nor"):
        load_backbone(BackboneSettings(name=str(tmp_path)))


def test_register_tokens_are_refused_and_not_dropped(tmp_path):
    weights = tiny.vit_weights() | {"embeddings.register_tokens": torch.zeros(1, 4, tiny.WIDTH)}
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(PartwiseError, match="register tokens"):
        load_backbone(BackboneSettings(name=str(tmp_path)))


@torch.no_grad()
def test_the_transformer_matches_hugging_face_s_own_on_a_photo_that_is_not_square():
    from transformers import Dinov2Config, Dinov2Model

    settings = load_recipe("birds").backbone
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    theirs = Dinov2Model.from_pretrained(fetch(settings).parent, config=config)
    pixels = normalise(crop(load_photo(SAMPLES / "birds" / "mallard-on-grass.jpg"), 11 * 14, 7 * 14))[None]
    expected = theirs(pixels).last_hidden_state
    tokens, summary = load_backbone(settings)(pixels)
    assert tokens.shape == (1, 7, 11, 384)
    torch.testing.assert_close(torch.cat([summary[:, None], tokens.flatten(1, 2)], 1), expected, atol=2e-3, rtol=0)


def test_a_wrong_precision_or_device_is_named(monkeypatch):
    monkeypatch.setenv("PARTWISE_PRECISION", "int4")
    monkeypatch.setenv("PARTWISE_DEVICE", "abacus")
    for ask, word in ((hardware.precision, "int4"), (hardware.device, "abacus")):
        with pytest.raises(PartwiseError, match=word):
            ask()
