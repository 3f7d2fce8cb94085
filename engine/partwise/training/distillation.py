"""`partwise.distil`: a model that learns another classifier's answers, and how far it can then be believed."""

import itertools
import os
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from partwise.checkpoint.card import Card
from partwise.checkpoint.folder import SAMPLES, SPLIT_TABLE, check_destination
from partwise.checkpoint.samples import sample_file
from partwise.checkpoint.splits import split_file
from partwise.data import Dataset, Sample
from partwise.data.copies import distinct
from partwise.data.files import describe, find_broken
from partwise.data.labels import ClassNames, first_synonym, in_order, plain_words, readable_labels
from partwise.data.listing import some_of
from partwise.data.splits import by_class, complete_splits
from partwise.disk import cache_size
from partwise.errors import PartwiseError
from partwise.evaluation import edits
from partwise.evaluation.confidence import Tally, overall
from partwise.evaluation.report import Distillation, Report, image_key
from partwise.explain.listing import Photos, list_photos
from partwise.images import PhotoError, load_photo, reusable
from partwise.recipes.loader import load_recipe
from partwise.training import sheets
from partwise.training.results import Results, Stages
from partwise.training.run import train
from partwise.training.teacher import Predict, Teacher, function_teacher

FEWEST = 5  # different photos that the teacher must put in a class, for the class to be kept
SAMPLED = 4  # photos whose answers tell one teacher from another, where its contents cannot
CHECKED, CHECKED_SIDE = 100, 512  # test and validation photos, at most, that lose a part in turn, and their size


def distil(
    predict: Predict,
    photos: Photos,
    classes: ClassNames,
    out: Path,
    name: str = "",
    overwrite: bool = False,
) -> tuple[Card, Report]:
    if not callable(predict):
        raise PartwiseError(f"The teacher must be a function of a list of images, not a {type(predict).__name__}.")
    names, quick = in_order(classes), load_recipe("quick")
    # To agree with the teacher, the model must give a rare answer as rarely as it does.
    settings = quick.model_copy(update={"experts": quick.experts.model_copy(update={"balanced": False})})
    check_destination(out, overwrite or (out / SPLIT_TABLE).is_file())
    samples, skipped = _samples(photos)
    with cache_size.in_use():
        teacher = function_teacher(predict, len(names), samples[:SAMPLED])
        lesson = _lesson(teacher, name or "your classifier", names, samples, skipped, settings.seed)
        # The same answers on the same photos give the same model, so running a cell again loses nothing.
        is_repeat = (out / SPLIT_TABLE).is_file() and (out / SPLIT_TABLE).read_bytes() == split_file(lesson.dataset)
        trained = train(settings, lesson.dataset, out, overwrite or is_repeat, amend=lesson.add_to)
    assert trained is not None
    return trained


@dataclass
class _Lesson:
    teacher: Teacher
    name: str
    names: tuple[str, ...]  # of all the teacher's classes
    kept: list[int]  # those that are the data set's, in its order
    dataset: Dataset  # labelled by the teacher
    left_out: int

    def add_to(self, results: Results) -> None:
        report, test = results.report, self.dataset.test
        guesses = [report.predictions[image_key(sample.name)] for sample in test]
        labelled = [(truth, s, guess) for s, guess in zip(test, guesses, strict=True) if (truth := self._truth(s))]
        ours = Tally(sum(self.kept[guess] in truth for truth, _, guess in labelled), len(labelled))
        theirs = Tally(sum(self.kept[sample.label] in truth for truth, sample, _ in labelled), len(labelled))
        report.distillation = Distillation(
            teacher=self.name,
            teacher_classes=len(self.names),
            classes=len(self.kept),
            photos_left_out=self.left_out,
            agreement=overall(report.confusion),
            accuracy=ours if labelled else None,
            teacher_accuracy=theirs if labelled else None,
            same_part=self._same_part(results.stages),
        )
        differing = [sample for sample, guess in zip(test, guesses, strict=True) if guess != sample.label]
        results.other_files[SAMPLES] = sample_file(self.dataset, differing)

    def _truth(self, sample: Sample) -> list[int]:
        """A photo has a label if its folder is named after one of the teacher's classes, or after a synonym."""
        if not isinstance(sample.source, Path):
            return []
        folder = plain_words(sample.source.parent.name)
        return [n for n, name in enumerate(self.names) if folder in map(plain_words, [name, *name.split(",")])]

    def _same_part(self, stages: Stages) -> Tally:
        """Where the two agree: whether the teacher's lead over the rival, too, hangs more on the deciding part.

        The other part is the one nearest in area, since painting out more of a photo harms any verdict more.
        """
        network, contests, changed = stages.concepts.network, [], []
        splits = ((self.dataset.test, stages.test), (self.dataset.val, stages.val))
        photos = [(sample, split, row) for samples, split in splits for row, sample in enumerate(samples)]
        for sample, split, row in random.Random(0).sample(photos, min(CHECKED, len(photos))):
            present = split.table.present[row]
            verdict = network.head.judge(split.table.features[row, None], present[None])
            first, rival = verdict.logits[0].topk(2).indices.tolist()
            if first != sample.label or present.sum() < 2:
                continue
            margins = (verdict.terms[0, :, first] - verdict.terms[0, :, rival]).masked_fill(~present, -torch.inf)
            photo, place = sample.image(CHECKED_SIDE), split.locations
            mask = sheets.patches(network, photo, place.occurrence[row], float(place.aspect[row])).mask()
            deciding, areas = int(margins.argmax()), {k: (mask == k).mean() for k in present.nonzero()[:, 0].tolist()}
            other = min(areas.keys() - {deciding}, key=lambda k: abs(areas[k] - areas[deciding]))
            for concept in (deciding, other):
                without = edits.painted_out(photo, Image.fromarray(mask == concept))
                changed.append(Sample(sample.name, 0, np.asarray(without)))
                contests.append([self.kept[first], self.kept[rival]])
        if not changed:
            return Tally(0, 0)
        logs = self.teacher(changed).gather(1, torch.tensor(contests)).clamp(min=1e-30).log()
        without_deciding, without_other = (logs[:, 0] - logs[:, 1]).view(-1, 2).T
        return Tally(int((without_deciding < without_other).sum()), len(without_other))


def _lesson(
    teacher: Teacher, name: str, names: tuple[str, ...], samples: list[Sample], skipped: tuple[str, ...], seed: int
) -> _Lesson:
    answers = teacher(samples).argmax(dim=1).tolist()
    answered = [sample.relabelled(answer) for sample, answer in zip(samples, answers, strict=True)]
    counts = Counter({answer: len(own) for answer, own in by_class(distinct(answered)).items()})
    kept = sorted(answer for answer, count in counts.items() if count >= FEWEST)
    if len(kept) < 2:
        found = some_of([f"{names[answer]} ({count})" for answer, count in counts.most_common()])
        raise PartwiseError(
            f"The teacher must put at least {FEWEST} different photos in each of two classes. It found {found}. "
            "Give it more photos, of more kinds."
        )
    classes = _told_apart([names[answer] for answer in kept], kept)
    labels = readable_labels(_told_apart([first_synonym(names[answer]) for answer in kept], kept))
    taught = [sample.relabelled(kept.index(sample.label)) for sample in answered if sample.label in kept]
    splits = complete_splits({"train": taught}, classes, seed)
    dataset = Dataset("folders", classes, labels, splits["train"], splits["val"], splits["test"], skipped)
    return _Lesson(teacher, name, names, kept, dataset, len(samples) - len(taught))


def _told_apart(names: Sequence[str], numbers: Sequence[int]) -> tuple[str, ...]:
    """ImageNet has two classes called "crane"."""
    return tuple(f"{name} ({n})" if names.count(name) > 1 else name for name, n in zip(names, numbers, strict=True))


def _samples(photos: Photos) -> tuple[list[Sample], tuple[str, ...]]:
    """Those that can be read, and a line for each of the rest. A file's name starts below the folder that all share."""
    sources: dict[str, Path | bytes | np.ndarray] = {}
    causes = {}
    for number, (name, photo) in enumerate(list_photos(photos), start=1):
        try:
            if isinstance(photo, PhotoError):
                raise photo
            if isinstance(source := reusable(photo), str | os.PathLike):
                path = Path(source).expanduser().absolute()
                sources[str(path)] = path
            else:
                sources[f"photo {number}"] = source if isinstance(source, bytes) else np.asarray(load_photo(source))
        except PhotoError as error:
            causes[name] = str(error)
    folders = {each.parent.parts for each in sources.values() if isinstance(each, Path)}
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))))
    samples = [
        Sample("/".join(source.parts[shared:]) if isinstance(source, Path) else name, 0, source)
        for name, source in sources.items()
    ]
    causes |= find_broken(samples)
    if not (usable := [sample for sample in samples if sample.name not in causes]):
        raise PartwiseError(" ".join(["There are no photos to learn from.", *describe(causes)[:1]]))
    return usable, describe(causes)
