"""Toys on a mottled ground, for planting shortcuts in."""

import random

import numpy as np
from PIL import Image, ImageDraw

from partwise.data import Dataset, Sample
from partwise.data.splits import complete_splits

NAMES = ("Plain", "Planted")


def scene(seed, head="grey", ground=None):
    """A toy with black and white marks."""
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    mottle = rng.normal(0, 14, (6, 8, 1)) + (ground or (chance.randint(170, 210),) * 3)
    image = Image.fromarray(mottle.clip(0, 255).astype(np.uint8)).resize((160, 128), Image.Resampling.BICUBIC)
    x, y, draw = chance.randint(72, 88), chance.randint(54, 62), ImageDraw.Draw(image)
    draw.rectangle((x - 36, y - 4, x + 36, y + 44), (40, 40, 40))
    draw.ellipse((x - 30, y - 40, x + 30, y), head)
    for _ in range(12):
        left, top = x + chance.randint(-34, 24), y + chance.randint(0, 34)
        draw.rectangle((left, top, left + 8, top + 8), chance.choice(["black", "white", (240, 240, 240)]))
    return image


def samples(draw, label, count=20):
    return [Sample(f"{label}/{n}", label, np.asarray(draw(100 * label + n))) for n in range(count)]


def dataset(first, second, count=20):
    splits = complete_splits({"train": samples(first, 0, count) + samples(second, 1, count)}, NAMES, 0)
    return Dataset("folders", NAMES, NAMES, **splits)
