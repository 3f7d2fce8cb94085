"""`partwise.distil`: a model that learns another classifier's answers, and how far it can then be believed."""

import itertools
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from partwise.checkpoint.card import Card
from partwise.checkpoint.folder import SAMPLES, check_destination
from partwise.checkpoint.samples import sample_file
from partwise.classifier import Classifier
from partwise.data import Dataset, Sample
from partwise.data.copies import distinct
from partwise.data.files import describe, find_broken
from partwise.data.listing import some_of
from partwise.data.splits import by_class, complete_splits
from partwise.errors import PartwiseError
from partwise.evaluation.confidence import Tally, overall
from partwise.evaluation.report import Distillation, Report, image_key
from partwise.explain.listing import Photos, list_photos
from partwise.images import PhotoError, load_photo, reusable
from partwise.recipes.loader import load_recipe
from partwise.training.results import Results
from partwise.training.run import train

FEWEST = 5  # different photos that the teacher must put in a class, for the class to be kept


def distil(teacher: Classifier, photos: Photos, out: Path, overwrite: bool = False) -> tuple[Card, Report]:
    quick = load_recipe("quick")
    # To agree with the teacher, the model must give a rare answer as rarely as it does.
    settings = quick.model_copy(update={"experts": quick.experts.model_copy(update={"balanced": False})})
    check_destination(out, overwrite)
    samples, skipped = unlabelled_samples(photos)
    answers = teacher.ask(samples).argmax(dim=1).tolist()
    truths = teacher.truths(samples)
    if fault := teacher.wrong_order(truths, answers):
        raise PartwiseError(fault)
    answered = [sample.relabelled(answer) for sample, answer in zip(samples, answers, strict=True)]
    kept = _frequent_classes(answered, teacher.labels)
    classes, labels = (tuple(names[index] for index in kept) for names in (teacher.classes, teacher.labels))
    taught = [sample.relabelled(kept.index(sample.label)) for sample in answered if sample.label in kept]
    splits = complete_splits({"train": taught}, classes, settings.seed)
    dataset = Dataset("folders", classes, labels, splits["train"], splits["val"], splits["test"], skipped)

    def add_agreement(results: Results) -> None:
        report, test = results.report, dataset.test
        guesses = [report.predictions[image_key(sample.name)] for sample in test]
        rows = [row for row in zip(teacher.truths(test), test, guesses, strict=True) if row[0] is not None]
        ours = Tally(sum(kept[guess] == truth for truth, _, guess in rows), len(rows))
        theirs = Tally(sum(kept[sample.label] == truth for truth, sample, _ in rows), len(rows))
        report.distillation = Distillation(
            teacher=teacher.name,
            teacher_classes=len(teacher.classes),
            classes=len(kept),
            photos_left_out=len(samples) - len(taught),
            agreement=overall(report.confusion),
            accuracy=ours if rows else None,
            teacher_accuracy=theirs if rows else None,
        )
        differing = [sample for sample, guess in zip(test, guesses, strict=True) if guess != sample.label]
        results.other_files[SAMPLES] = sample_file(dataset, differing)

    trained = train(settings, dataset, out, overwrite, amend=add_agreement)
    assert trained is not None
    return trained


def _frequent_classes(answered: Sequence[Sample], labels: Sequence[str]) -> list[int]:
    counts = Counter({answer: len(own) for answer, own in by_class(distinct(answered)).items()})
    kept = sorted(answer for answer, count in counts.items() if count >= FEWEST)
    if len(kept) < 2:
        found = some_of([f"{labels[answer]} ({count})" for answer, count in counts.most_common()])
        raise PartwiseError(
            f"The teacher must put at least {FEWEST} different photos in each of two classes. It found {found}. "
            "Give it more photos, of more kinds."
        )
    return kept


def unlabelled_samples(photos: Photos) -> tuple[list[Sample], tuple[str, ...]]:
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
        raise PartwiseError(" ".join(["No photo could be read.", *describe(causes)[:1]]))
    return usable, describe(causes)
