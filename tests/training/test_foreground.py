"""How training chooses what is foreground."""

import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import partwise
from partwise.evaluation.report import read_report
from partwise.model.partition import at_least, with_background
from partwise.training.foreground import is_within_noise, shows_scenery, shows_subjects
from support import tiny


def test_a_tighter_foreground_may_trail_by_noise_and_no_more():
    def right(wrong):
        return torch.arange(100) >= wrong

    assert is_within_noise(right(2), right(0)) and not is_within_noise(right(4), right(0))
    assert is_within_noise(right(12), right(8).flip(0)) and not is_within_noise(right(16), right(8).flip(0))


def test_a_tiny_or_speckled_foreground_is_no_subject():
    def shows(inside):
        return shows_subjects(with_background(inside.float().expand(3, 1, 16, 16)))

    rows, columns = torch.meshgrid(torch.arange(16), torch.arange(16), indexing="ij")
    assert shows((rows < 8) & (columns < 8))
    assert not shows((rows < 2) & (columns < 2)) and not shows((rows + columns) % 2 == 0)


def test_photos_are_scenery_only_if_hardly_any_has_an_object():
    objects = torch.zeros(20, 1, 16, 16)
    objects[:1, :, 4:12, 4:12] = 1
    assert shows_scenery(with_background(objects))
    objects[:5, :, 4:12, 4:12] = 1
    assert not shows_scenery(with_background(objects))


@given(st.integers(0, 999), st.floats(-12, 4))
def test_every_image_keeps_some_foreground_and_a_clear_one_is_left_alone(seed, offset):
    torch.manual_seed(seed)
    foreground = (torch.randn(2, 1, 16, 16) + offset).sigmoid()
    occurrence = with_background(torch.randn(2, 3, 16, 16).softmax(dim=1) * foreground)
    raised = at_least(occurrence, 0.05)
    assert ((raised[:, -1] < 0.5).float().mean(dim=(1, 2)) >= 0.045).all()
    if ((foreground > 0.5).float().mean(dim=(1, 2, 3)) > 0.06).all():
        torch.testing.assert_close(raised, occurrence, atol=1e-4, rtol=0)


def test_classes_that_differ_only_at_the_edge_are_learnt_unless_the_recipe_fixes_the_middle(backbones, tmp_path):
    for name in ("red", "blue"):
        (tmp_path / "data" / name).mkdir(parents=True)
        for seed in range(20):
            photo = Image.new("RGB", (200, 168), name)
            photo.paste(tiny.toy("gold doll", seed + 100 * len(name)), (20, 20))
            ImageDraw.Draw(photo).point((seed, 0), "white")
            photo.save(tmp_path / "data" / name / f"{seed}.png")
    chosen = tiny.trained(tiny.QUICK, backbones, tmp_path / "data", tmp_path / "chosen")
    fixed = tiny.QUICK.replace("[partition]", '[partition]\nbackground = "probe"')
    fixed = tiny.trained(fixed, backbones, tmp_path / "data", tmp_path / "fixed")
    ways = [partwise.load(folder).card.recipe.partition.background for folder in (chosen, fixed)]
    assert ways[0] != ways[1] == "probe"
    assert read_report(chosen).accuracy == 1 and read_report(chosen).foreground and not read_report(fixed).foreground
