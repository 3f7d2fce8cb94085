"""Does the model cheat? It reads images again, changed in ways whose right effect is known."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from partwise.data import DataError, Sample
from partwise.evaluation import edits
from partwise.evaluation.accuracy import with_equal_weights
from partwise.evaluation.findings import Audit, Pair, Stability
from partwise.explain.evidence import Evidence
from partwise.explain.explanation import Explanation
from partwise.explain.model import Model, NoFaceError
from partwise.images import Box
from partwise.runtime import hardware, progress

IMAGES = 500  # at most; each is read six times

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # such as `map`


class Answer(NamedTuple):
    ours: int
    black_box: int
    equally: int  # our verdict, with equal weights
    leader: int  # the concept with the largest share


class Subject(NamedTuple):
    """An image as it was first read. Its pixels are loaded again when needed."""

    sample: Sample
    region: Box
    occurrence: Tensor
    answer: Answer

    def image(self) -> Image.Image:
        left, top, right, bottom = map(round, self.region)
        return self.sample.image().crop((left, top, right, bottom))


def draw(samples: Sequence[Sample], count: int) -> tuple[Sample, ...]:
    """A seeded sample, in the data's order."""
    return tuple(samples[i] for i in sorted(random.Random(0).sample(range(len(samples)), min(count, len(samples)))))


def audit(model: Model, samples: Sequence[Sample], split: str, mapping: Mapper = hardware.on_every_core) -> Audit:
    drawn = draw(samples, IMAGES)
    found = progress.counted("Auditing: finding the objects", mapping(partial(_subject, model), drawn), len(drawn))
    if not (subjects := [subject for subject in found if subject]):
        raise DataError("No face was found in any of the photos.")
    donors = _donors(subjects)
    pairs = list(zip(subjects, donors, strict=True))
    trials = list(progress.counted("Auditing", mapping(lambda pair: _try(model, *pair), pairs), len(pairs)))
    labels, before = [subject.sample.label for subject in subjects], [subject.answer for subject in subjects]
    lent = [donor.sample.label for donor in donors if donor]
    swapped = [trial.swapped for trial in trials if trial.swapped]
    return Audit(
        weights_sha256=model.fingerprint,
        split=split,
        images=len(subjects),
        chance=shuffled_score([trial.painted_out.ours for trial in trials], labels),
        painted_area=fmean(trial.painted_area for trial in trials),
        accuracy=_naming(before, labels),
        painted_out=_naming([trial.painted_out for trial in trials], labels),
        swapped=_naming(swapped, labels) if lent else None,
        follows_background=_naming(swapped, lent) if lent else None,
        equal_weights=fmean(answer.equally == label for answer, label in zip(before, labels, strict=True)),
        stability={
            change: _stability(before, [trial.harmless[change] for trial in trials]) for change in edits.HARMLESS
        },
    )


def shuffled_score(verdicts: Sequence[int], labels: Sequence[int]) -> float:
    """The mean accuracy of these verdicts over all ways to deal them out: chance, as in Cohen's kappa."""
    images_of = Counter(labels)
    return fmean(images_of[verdict] for verdict in verdicts) / len(labels)


class _Trials(NamedTuple):
    painted_area: float
    painted_out: Answer
    swapped: Answer | None
    harmless: dict[str, Answer]


def _subject(model: Model, sample: Sample) -> Subject | None:
    try:
        evidence = model.explain(sample.source).evidence
    except NoFaceError:
        return None
    return Subject(sample, evidence.region, evidence.locations.occurrence[0], _answer(model, evidence))


def _donors(subjects: Sequence[Subject]) -> list[Subject | None]:
    """For each, a random image of another class."""
    chance = random.Random(0)
    others = ([other for other in subjects if other.sample.label != one.sample.label] for one in subjects)
    return [chance.choice(choices) if choices else None for choices in others]


def _try(model: Model, subject: Subject, donor: Subject | None) -> _Trials:
    """A face, or a subject that was zoomed in on, is not searched for again: the changes are made to its region."""
    image = subject.image()
    whole = Box(0, 0, *image.size)

    def read(changed: Image.Image) -> Answer:
        return _answer(model, model.look(changed, whole) if model.reads_faces else model.look_in(changed, whole))

    swapped = None
    if donor:
        lent = donor.image()
        background = edits.scenery(lent, edits.object_mask(donor.occurrence, lent.size, rim=1))
        swapped = read(edits.on_background(image, edits.object_mask(subject.occurrence, image.size), background))
    wide = edits.object_mask(subject.occurrence, image.size, rim=1)
    harmless = {change: read(edit(image)) for change, edit in edits.HARMLESS.items()}
    return _Trials(float(np.asarray(wide).mean()), read(edits.painted_out(image, wide)), swapped, harmless)


@torch.no_grad()
def _answer(model: Model, evidence: Evidence) -> Answer:
    """The class means behind the unfamiliar warning, under their shared covariance, are a linear discriminant."""
    explanation, network = Explanation(model, evidence), model.network
    familiarity, present = network.familiarity, evidence.present[None]
    whitened = torch.nn.functional.normalize(evidence.locations.summary, dim=-1) @ familiarity.whiten
    equally = with_equal_weights(network.head.mixing, network.head(evidence.features, present).opinions, present)
    return Answer(
        ours=explanation.index,
        black_box=int(torch.cdist(whitened, familiarity.means).argmin()),
        equally=int(equally.argmax()),
        leader=int(np.argmax([concept.share for concept in explanation.concepts])),
    )


def _naming(answers: Sequence[Answer], classes: Sequence[int]) -> Pair:
    ours, black_box = (np.array(answers)[:, :2] == np.array(classes)[:, None]).mean(axis=0)
    return Pair(ours=ours, black_box=black_box)


def _stability(before: Sequence[Answer], after: Sequence[Answer]) -> Stability:
    ours, black_box, _, leader = (np.array(before) == np.array(after)).mean(axis=0)
    return Stability(verdict=Pair(ours=ours, black_box=black_box), leading_concept=leader)
