"""Classifiers of the toys whose reasons are known, as functions that `--model support.classifiers:NAME` can name."""

import numpy as np
from PIL import Image

from support import tiny

CLASSES = ["red toy", "green toy", "gold doll"]
HEADS = [(255, 0, 0), (0, 255, 0), (255, 215, 0)]
GROUNDS = [(170, 215, 255), (255, 200, 225), (200, 255, 235)]


def on_its_ground(name, seed):
    """A toy on the background that gives its class away."""
    pixels = np.array(tiny.toy(name, seed))
    pixels[(pixels == pixels[0, 0]).all(axis=-1)] = GROUNDS[CLASSES.index(name)]
    return Image.fromarray(pixels)


def write_on_their_grounds(folder, each):
    for name in CLASSES:
        (folder / name).mkdir(parents=True)
        for seed in range(each):
            on_its_ground(name, seed).save(folder / name / f"{seed}.png")
    return folder


def _shares(images, colours, tolerance):
    """(images, colours): how much of each image has each colour."""
    pixels = [np.asarray(image, int)[::2, ::2, None] for image in images]
    return np.array([(abs(each - colours).max(axis=-1) < tolerance).mean(axis=(0, 1)) for each in pixels])


def by_head(images):
    return 60 * _shares(images, HEADS, 100) - [1, 1.1, 1.2]


def by_background(images):
    return 8 * _shares(images, GROUNDS, 20) - [1, 1.1, 1.2]
