"""splits.json: which images a model was trained on, and a data set seen in that model's terms. Needs no torch."""

import dataclasses
import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from partwise.checkpoint.card import Card, read_versioned
from partwise.checkpoint.folder import SPLIT_TABLE
from partwise.data import SPLITS, AmbiguousData, DataError, Dataset, Sample
from partwise.data.discovery import find_data
from partwise.data.files import describe, find_broken
from partwise.data.folders import list_images
from partwise.data.labels import readable_labels
from partwise.data.listing import Listing, some_of, tidy
from partwise.disk.cells import fold

VERSION = 1


class OtherClasses(DataError):
    """The model knows none of the data's classes."""


def split_file(dataset: Dataset) -> bytes:
    """Each image's name, and the start of its hash, by which it is known again after a move."""
    hashes = {split: [_hash(sample) for sample in dataset.split(split)] for split in SPLITS}
    return json.dumps({"version": VERSION, **dataset.split_table(), "sha256": hashes}, indent=1).encode()


def open_as_trained(path: Path, folder: Path, card: Card) -> Dataset:
    """The labelled images at `path`, for the model in `folder`.

    Classes are the card's, matched by name; others are named in `skipped`. An image lies in the split that it had in
    training, and one that the model has never met is a test image. Any split may be empty.
    """
    found = find_data(path, card.dataset)
    if found.kind == "folders":
        dataset = _undivided(_listing(found.path, card))
    else:
        dataset = found.read(found.path, card.recipe.seed)
    labels = match_classes(dataset.classes, card)
    if not dataset.classes:
        raise DataError(f"{path} holds no labelled images: put them in one folder per class.")
    if all(label is None for label in labels):
        raise OtherClasses(
            f"{path} has the classes {some_of(list(dataset.classes))}, which this model does not know. "
            f"It knows {some_of(list(card.labels))}."
        )

    split_of = _recorded_split(folder)
    splits: dict[str, list[Sample]] = {split: [] for split in SPLITS}
    unknown: Counter[str] = Counter()
    for given in SPLITS:
        for sample in dataset.split(given):
            if (label := labels[sample.label]) is None:
                unknown[dataset.classes[sample.label]] += 1
            else:
                splits[split_of(sample) if split_of else given].append(dataclasses.replace(sample, label=label))
    left_out = {name: f"The model does not know this class ({count:,} images)." for name, count in unknown.items()}
    train, val, test = map(tuple, splits.values())
    annotations = dataset.annotations if dataset.classes == card.classes else None
    skipped = dataset.skipped + describe(left_out)
    return Dataset(
        dataset.kind, card.classes, card.labels, train, val, test, skipped, annotations, dataset.reading, tuple(unknown)
    )


def match_classes(classes: Sequence[str], card: Card) -> list[int | None]:
    """The model's index for each name: by its exact spelling, or else by its readable words in any case."""
    exact = {tidy(name): index for index, name in enumerate(card.classes)}
    loose = {_words(name): index for names in (card.labels, card.classes) for index, name in enumerate(names)}
    return [
        exact.get(name, loose.get(_words(name), loose.get(_words(label))))
        for name, label in zip(classes, readable_labels(classes), strict=True)
    ]


def _words(name: str) -> str:
    return " ".join(fold(name).replace("_", " ").replace("-", " ").split())


def _listing(root: Path, card: Card) -> Listing:
    """The model's own classes answer the question that an ambiguous folder raises."""
    try:
        return list_images(root)
    except AmbiguousData as doubt:
        listings = [list_images(root, answer) for answer in doubt.choices]
        return max(listings, key=lambda one: sum(index is not None for index in match_classes(one.classes, card)))


def _undivided(listing: Listing) -> Dataset:
    """With only the splits that the data brings. Where it brings none, all images are test images."""
    classes = listing.classes
    label_of = {name: label for label, name in enumerate(classes)}
    samples = {entry: Sample(entry.name, label_of[entry.class_name], entry.path) for entry in listing.entries}
    broken = find_broken(list(samples.values()))
    train, val, test = (
        tuple(s for entry, s in samples.items() if (entry.split or "test") == split and s.name not in broken)
        for split in SPLITS
    )
    skipped = describe(listing.skipped | broken)
    return Dataset("folders", classes, readable_labels(classes), train, val, test, skipped, reading=listing.reading)


def _recorded_split(folder: Path) -> Callable[[Sample], str] | None:
    if not (folder / SPLIT_TABLE).is_file():
        return None
    saved = read_versioned(folder / SPLIT_TABLE, VERSION)
    by_name = {name: split for split in SPLITS for name in saved.get(split, ())}
    hashes = saved.get("sha256", {})
    by_hash = {digest: split for split in reversed(SPLITS) for digest in hashes.get(split, ())}
    by_both = {pair: s for s in SPLITS for pair in zip(saved.get(s, ()), hashes.get(s, ()), strict=False)}

    def by_contents(sample: Sample) -> str:
        digest = _hash(sample)
        return by_both.get((sample.name, digest)) or by_hash.get(digest, "test")

    def by_path(sample: Sample) -> str:
        """For a table from before hashes were saved. The user may now give a folder further up or down."""
        steps = sample.source.absolute().parts if isinstance(sample.source, Path) else ()
        tails = ["/".join(steps[start:]) for start in range(len(steps))]
        return next((by_name[name] for name in (*tails, sample.name) if name in by_name), "test")

    return by_contents if hashes else by_path


def _hash(sample: Sample) -> str:
    return sample.digest().hex()[:16]
