"""Views of training images."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from partwise.data import Sample
from partwise.model.framing import BACKGROUND, Framing
from partwise.model.pixels import prepare
from partwise.recipes.schema import Preparation, TuningSettings
from partwise.runtime import hardware
from partwise.training import augment
from partwise.training.pipeline import Draw, TrainingSet, Views

OWNER = torch.full((24, 24), 3)
OWNER[6:13, 3:12], OWNER[6:13, 12:21], OWNER[13:20, 3:21] = 0, 1, 2


def painted(count=6, around_object=True):
    """Each concept is painted in the colour channel of its own number."""
    occurrence = torch.nn.functional.one_hot(OWNER, 4).permute(2, 0, 1).float()
    pixels = (255 * occurrence[:3]).byte().permute(1, 2, 0).numpy().repeat(8, axis=0).repeat(12, axis=1)
    samples = [Sample(str(number), number % 2, pixels) for number in range(count)]
    framing = Framing(8, 14, around_object)
    return TrainingSet(
        samples, 2, Preparation(), framing, occurrence.expand(count, -1, -1, -1), torch.full([count], 1.5)
    )


@given(st.integers(0, 9999), st.booleans(), st.sampled_from([(8, 8), (5, 11)]))
def test_masks_stay_on_their_pixels_under_every_warp(seed, around_object, grid):
    view = Views(painted(1, around_object), TuningSettings(epochs=1, distort=1))[Draw(0, seed, *grid)]
    centres = torch.nn.functional.avg_pool2d(view.pixels[:, 6:, 6:], 2, stride=14)
    clear = (view.assignment != BACKGROUND) & (centres.amax(dim=0) - centres.median(dim=0).values > 0.55)
    # At a corner of three concepts, the coarser map may break the tie either way.
    near = torch.nn.functional.max_pool2d(view.pixels[:, 4:, 4:], 6, stride=14)
    clear &= near.amin(dim=0) < near.amax(dim=0) - 0.3
    assert clear.sum() > 5 and (centres.argmax(dim=0) == view.assignment)[clear].all()


def test_without_augmentation_a_view_is_the_crop_that_inference_reads(monkeypatch):
    monkeypatch.setattr(augment, "random_affine", lambda *_: torch.eye(2, 3))
    images = painted()
    frame = images.frame(0, images.framing)
    view = Views(images, TuningSettings(epochs=1, augment=0))[Draw(0, 0, frame.rows, frame.columns)]
    torch.testing.assert_close(view.pixels, images.framing.pixels(images.samples[0].image(), frame), atol=1e-3, rtol=0)
    assert torch.equal(view.assignment, images.framing.assign(images.occurrence[0], frame))


def test_batches_are_the_same_with_workers_and_after_resuming(monkeypatch):
    schedule = TuningSettings(epochs=2, batch=3, sizes=(56, 84), mixup=0.5, erase=0.5, equalise=0.5, reach_jitter=1)
    views = Views(painted(), schedule)
    unbroken = list(views.loader(seed=1))
    assert len(unbroken) == 4 and unbroken[0].assignment.numel() < unbroken[-1].assignment.numel()
    monkeypatch.setattr(hardware, "loader_workers", lambda images: 2)
    torch.testing.assert_close(list(views.loader(seed=1, first_step=1)), unbroken[1:], atol=1e-6, rtol=0)
    assert not torch.equal(next(iter(views.loader(seed=2))).pixels, unbroken[0].pixels)


def test_targets_are_smoothed_and_mixed_and_patches_thinned():
    view = Views(painted(), TuningSettings(epochs=1, label_smoothing=0.2, patch_share=0.25))[Draw(1, 0, 8, 8)]
    assert view.target.tolist() == pytest.approx([0.1, 0.9]) and (view.assignment != BACKGROUND).sum() == 16
    mixed = torch.stack([batch.target for batch in Views(painted(), TuningSettings(epochs=3, mixup=1)).loader(0)])
    assert (mixed.sum(dim=-1) - 1).abs().max() < 1e-6 and 0.5 <= mixed.amax(dim=-1).min() < 0.9


def test_stochastic_depth_spares_the_first_block_and_keeps_each_branch_s_mean():
    batch = next(Views(painted(), TuningSettings(epochs=1)).sample(1))._replace(path_noise=torch.rand(4000, 48, 2))
    factors = batch.drop_path(0.4, blocks=3)
    assert (factors == 0).float().mean(dim=(0, 2)).tolist() == pytest.approx([0, 0.2, 0.4], abs=0.03)
    assert factors.mean(dim=(0, 2)).tolist() == pytest.approx([1, 1, 1], abs=0.05)


def test_preparation_makes_a_dim_colour_photo_and_its_bright_grey_copy_alike():
    ramp = np.tile(np.arange(96, dtype=np.uint8), (96, 1))
    dim, bright = Image.fromarray(np.dstack([ramp, ramp, ramp // 2])), Image.fromarray(2 * ramp + 60).convert("RGB")
    first, second = (prepare(image, Preparation(size=48, grey=True, equalise=True)) for image in (dim, bright))
    assert first.size == (48, 48) and np.array_equal(first, second)
