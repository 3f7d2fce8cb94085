"""Mistakes to look at: a table of made-up answers, and toys that are filed wrongly."""

import numpy as np
from PIL import Image
from scipy.special import expit

from partwise.evaluation import image_table
from partwise.evaluation.image_table import ImageTable
from support import tiny


def generated_table(card, samples, verdicts=None, hashed=True):
    """The verdicts are the given ones, or else about two in three are right. The columns agree with each other."""
    rng, count, classes = np.random.default_rng(0), len(samples), len(card.classes)
    true = np.array([sample.label for sample in samples])
    other = (true + rng.integers(1, classes, count)) % classes
    verdict = np.where(rng.random(count) < 1 / 3, other, true) if verdicts is None else np.array(verdicts)
    blame = rng.normal(0.4, 1, (count, len(card.concepts)))
    blame *= np.where((blame.sum(axis=1) > 0) == (verdict != true), 1, -1)[:, None]
    margin, weight = blame.sum(axis=1), rng.dirichlet(np.ones(len(card.concepts)), count)
    return ImageTable(
        names=tuple(sample.name for sample in samples),
        true=true,
        verdict=verdict,
        rival=np.where(verdict == true, other, verdict),
        probability=expit(np.abs(margin)),
        true_probability=expit(-margin),
        rival_probability=expit(margin),
        margin=margin,
        unfamiliar=np.zeros(count, bool),
        weight=weight,
        share=weight,
        blame=blame,
        digest=np.stack([image_table.digest(sample) for sample in samples]),
        perceptual_hash=np.stack(
            [image_table.perceptual_hash(s) if hashed else np.zeros(32, np.uint8) for s in samples]
        ),
    )


def write_mislabelled_toys(folder):
    """Fresh toys. Three green ones are filed as red, and two of a colour in between are filed as both."""
    for name in tiny.TOYS:
        (folder / name).mkdir(parents=True)
        for seed in range(30, 34):
            tiny.toy(name, seed).save(folder / name / f"{seed}.png")
    for seed in range(30, 33):
        (folder / "green toy" / f"{seed}.png").rename(folder / "red toy" / f"flipped {seed}.png")
    for seed, colour in ((30, (153, 102, 0)), (31, (127, 127, 0))):
        pixels = np.array(tiny.toy("red toy", seed))
        pixels[(pixels == (255, 0, 0)).all(axis=-1)] = colour
        for name in ("red toy", "green toy"):
            Image.fromarray(pixels).save(folder / name / f"hard {seed}.png")
    return folder
