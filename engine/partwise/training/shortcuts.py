"""Whether the classes can be told by something other than their subject, and whether the model goes by that.

Each cue is first measured on training photos. If it sets a class apart, held-out photos are given the other side's
cue, and the model is asked again.
"""

import itertools
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.special import ndtr
from scipy.stats import rankdata

from partwise.charts.sheet import captioned_rows
from partwise.data import Dataset, Sample
from partwise.data.copies import distinct
from partwise.data.sample import in_threads
from partwise.data.splits import by_class
from partwise.evaluation import edits
from partwise.evaluation.cues import CUES
from partwise.evaluation.report import Shortcut
from partwise.features.extraction import Extractor
from partwise.runtime import progress
from partwise.training.concepts import Concepts

STAGE = "Checking for shortcuts"
LONGEST = 448  # pixels of a photo's longer side; more are lost on the model
MEASURED, FEWEST_MEASURED = 150, 10  # photos in all, and at least of each class
SWAPPED = 10  # photos on each side
SHOWN = 4
FRAME = 1 / 8  # of each side: how much background is looked at, all round
# A separation is the share of pairs, one photo of the class and one of the rest, that the cue puts in the right order.
SUSPICIOUS = 0.8  # the model is then asked
# Above this, the cue is reported whatever the model does. Each photo's own colours blur even a strong cast.
GIVEAWAY, COLOUR_GIVEAWAY = 0.99, 0.9
BY_CHANCE = 0.01  # the most that chance may explain, for any class
MISLED = 1 / 3  # of the verdicts that could have followed the cue

# What each kind is called, and what to do about it.
WORDS = {
    "colour": ("overall colour", "Photograph all classes in the same kinds of light, with the same cameras."),
    "sharpness": ("sharpness", "Use photos of like quality in all classes."),
    "size": ("size and shape in pixels", "Use photos from the same sources in all classes."),
    "border": ("plain borders", "Crop the borders off, or give all classes the same ones."),
    "background": ("background", "Photograph each class against several backgrounds, shared with the others."),
}

Swap = Callable[[Sample, Sample, np.ndarray], Image.Image | None]  # as in `cues`


class Finding(NamedTuple):
    shortcut: Shortcut
    misleads: bool  # whether the verdict follows the cue
    rows: dict[str, list[Image.Image]]  # photos that show it, under their captions


class Swapped(NamedTuple):
    """The photos of one side whose verdict could have followed the cue."""

    tried: int
    followed: list[Image.Image]

    @property
    def misleads(self) -> bool:
        return len(self.followed) >= max(MISLED * self.tried, 3)


def find_shortcuts(concepts: Concepts, extractor: Extractor, dataset: Dataset) -> list[Finding]:
    """`extractor` is that of the trained network."""
    check = _Check(concepts, extractor, dataset)
    progress.report(STAGE, 0, len(WORDS))
    photos = in_threads(_measure, check.samples)
    findings = []
    for number, kind in enumerate(WORDS):
        with progress.listening(lambda event: None):
            if kind in CUES:
                findings.append(check.finding(kind, np.stack([each[kind] for each in photos]), _swap(kind)))
            elif (backgrounds := _Backgrounds.of(concepts, extractor)) is not None:
                findings.append(check.finding(kind, backgrounds.measure(check.samples), backgrounds.swap))
        progress.report(STAGE, number + 1, len(WORDS))
    return [finding for finding in findings if finding]


def shortcut_sheet(findings: Sequence[Finding]) -> bytes:
    return captioned_rows({caption: row for finding in findings for caption, row in finding.rows.items()})


def separations(measures: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes,): the area under the ROC curve of a ridge regression on ranks for each class, left one out."""
    ranks = rankdata(measures, axis=0)
    standard = (ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + 1e-6)
    members = labels[:, None] == np.arange(labels.max() + 1)  # (photos, classes)
    targets, (left, singular, _) = members - members.mean(axis=0), np.linalg.svd(standard, full_matrices=False)
    shrunk = left * singular**2 / (singular**2 + measures.shape[1])
    leverage = (shrunk * left).sum(axis=1, keepdims=True)
    scores = ((shrunk @ (left.T @ targets) - leverage * targets) / (1 - leverage)).round(6)
    gaps = (score[inside, None] - score[~inside] for score, inside in zip(scores.T, members.T, strict=True))
    return np.array([(np.sign(gap).mean() + 1) / 2 if gap.size else 0.5 for gap in gaps])


class _Check:
    def __init__(self, concepts: Concepts, extractor: Extractor, dataset: Dataset) -> None:
        self.head, self.extractor, self.dataset = concepts.network.head, extractor, dataset
        each, chance = max(MEASURED // len(dataset.classes), FEWEST_MEASURED), random.Random(0)
        classes = by_class(distinct(dataset.train)).values()
        self.samples = [sample for own in classes for sample in chance.sample(own, min(each, len(own)))]
        self.labels = np.array([sample.label for sample in self.samples])
        held_out = [*dataset.val, *dataset.test]
        self.to_swap = [*chance.sample(held_out, len(held_out)), *chance.sample(self.samples, len(self.samples))]

    def finding(self, kind: str, measures: np.ndarray, swap: Swap) -> Finding | None:
        apart = separations(measures[:, CUES[kind].telling] if kind in CUES else measures, self.labels)
        separation, label = apart.max(), int(apart.argmax())
        inside = self.labels == label
        spread = ((len(inside) + 1) / (12 * max(inside.sum() * (~inside).sum(), 1))) ** 0.5  # Mann and Whitney's
        if separation < SUSPICIOUS or ndtr((0.5 - separation) / spread) * (len(apart) - 1) > BY_CHANCE:
            return None
        if kind in CUES and CUES[kind].is_fair(measures[inside], measures[~inside]):
            return None

        shift = np.median(measures[inside], axis=0) - np.median(measures[~inside], axis=0)
        own, rest = ([s for s in self.to_swap if (s.label == label) == side][:SWAPPED] for side in (True, False))
        sides = [self._swapped(rest, own, label, swap, shift), self._swapped(own, rest, label, swap, -shift)]
        misleads = any(side.misleads for side in sides)
        if not (misleads or separation >= (COLOUR_GIVEAWAY if kind == "colour" else GIVEAWAY)):
            return None

        (cue, advice), name = WORDS[kind], self.dataset.labels[label]
        others = self.dataset.labels[1 - label] if len(self.dataset.labels) == 2 else "the other classes"
        followed, tried = [each for side in sides for each in side.followed], sum(side.tried for side in sides)
        sentence = f"The photos of {name} can be told from those of {others} by their {cue} alone"
        if misleads:
            sentence += f", and the model goes by it: with that swapped, {len(followed)} of {tried} verdicts turned."
        else:
            sentence += f". With that swapped, {tried - len(followed)} of {tried} verdicts held."
        rows = {
            f"{cue.capitalize()}: {name}": [sample.image(LONGEST) for sample in own[:SHOWN]],
            f"{cue.capitalize()}: {others}": [sample.image(LONGEST) for sample in rest[:SHOWN]],
        }
        if misleads:
            rows[f"With the {cue} swapped, these verdicts turned"] = followed[:SHOWN]
        return Finding(Shortcut(kind=kind, sentence=f"{sentence} {advice}"), misleads, rows)

    def _swapped(
        self, samples: Sequence[Sample], donors: Sequence[Sample], label: int, swap: Swap, shift: np.ndarray
    ) -> Swapped:
        """A verdict follows the cue if it was on the photo's own side, and is now on the donors'."""
        is_own = samples[0].label == label
        pairs = zip(samples, itertools.cycle(donors), self._are_of(label, samples) == is_own)
        made = (swap(sample, donor, shift) for sample, donor, was_right in pairs if was_right)
        if not (changed := [photo for photo in made if photo is not None]):
            return Swapped(0, [])
        turned = self._are_of(label, _as_samples(changed)) != is_own
        return Swapped(len(changed), list(itertools.compress(changed, turned)))

    def _are_of(self, label: int, samples: Sequence[Sample]) -> np.ndarray:
        features, present, _ = self.extractor.extract(samples, "changed photos").table
        return (self.head.judge(features, present).logits.argmax(dim=1) == label).numpy()


class _Backgrounds(NamedTuple):
    """By the tightest foreground that suits the photos, since a telling background draws the choice to a wider one."""

    extractor: Extractor

    @classmethod
    def of(cls, concepts: Concepts, extractor: Extractor) -> "_Backgrounds | None":
        """None for photos with no subject. Even a texture has a salient piece, but no object in the middle."""
        network = concepts.tightest or concepts.network
        if concepts.network.recipe.partition.background == "none" and network.recipe.partition.background != "probe":
            return None
        return cls(extractor if network is concepts.network else Extractor(network))

    def measure(self, samples: Sequence[Sample]) -> np.ndarray:
        """The backbone's summary of each photo, with its subject painted out.

        The middle goes too. The subject's outline, or a piece of it that the partition missed, would tell its class.
        """
        summaries = []
        for start in range(0, len(samples), MEASURED):
            photos = self._with_masks(samples[start : start + MEASURED], rim=1)
            painted = _as_samples([_without_middle(edits.painted_out(*each)) for each in photos])
            summaries.append(self.extractor.locate(painted, "backgrounds").summary.numpy())
        return np.concatenate(summaries)

    def swap(self, sample: Sample, donor: Sample, shift: np.ndarray) -> Image.Image:
        (subject,), (lent,) = self._with_masks([sample], rim=0), self._with_masks([donor], rim=1)
        return edits.on_background(*subject, edits.scenery(*lent))

    def _with_masks(self, samples: Sequence[Sample], rim: int) -> list[tuple[Image.Image, Image.Image]]:
        photos = in_threads(lambda sample: sample.image(LONGEST), samples)
        maps = self.extractor.locate(samples, "backgrounds").occurrence
        return [(photo, edits.object_mask(each, photo.size, rim)) for photo, each in zip(photos, maps, strict=True)]


def _without_middle(photo: Image.Image) -> Image.Image:
    left, top = (round(FRAME * side) for side in photo.size)
    photo.paste(edits.GREY, (left, top, photo.width - left, photo.height - top))
    return photo


def _measure(sample: Sample) -> dict[str, np.ndarray]:
    photo = sample.image(LONGEST)
    return {kind: cue.measure(photo) for kind, cue in CUES.items()}


def _swap(kind: str) -> Swap:
    return lambda sample, donor, shift: CUES[kind].swap(sample.image(LONGEST), donor.image(LONGEST), shift)


def _as_samples(photos: Sequence[Image.Image]) -> list[Sample]:
    return [Sample("changed photo", 0, np.asarray(photo)) for photo in photos]
