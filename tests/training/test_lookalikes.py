import torch
from PIL import Image

from partwise.data import Sample
from partwise.training import tuning


def test_an_image_borrows_its_lookalike_s_mask_mirrored_if_need_be(tmp_path, monkeypatch):
    samples = []
    for number, corner in enumerate([(4, 4), (4, 32), (5, 32), (32, 4)]):
        image = Image.new("RGB", (48, 48), "grey")
        image.paste(Image.new("RGB", (12, 12), "white"), corner)
        image.save(path := tmp_path / f"{number}.png")
        samples.append(Sample(name=path.name, label=0, source=path))
    top_left, bottom_left, top_right = torch.eye(4).view(4, 1, 2, 2)[[0, 2, 1]]
    monkeypatch.setattr(tuning, "NEIGHBOURS", 1)
    masks = tuning.borrowed_masks(samples, torch.stack([top_left, bottom_left]), stride=2)
    assert torch.equal(masks, torch.stack([top_left, bottom_left, bottom_left, top_right]))
