"""splits.json: which images a model was trained on, and a data set seen in that model's terms. Needs no torch."""

import base64
import dataclasses
import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from partwise.checkpoint.card import Card, CheckpointError, read_versioned
from partwise.checkpoint.folder import IMAGE_TABLE, SPLIT_TABLE, THUMBNAILS, picture_path, without_thumbnails
from partwise.data import SPLITS, AmbiguousData, DataError, Dataset, Sample, fingerprints
from partwise.data.copies import copy_groups
from partwise.data.discovery import find_data
from partwise.data.files import describe
from partwise.data.folders import list_images, usable_samples
from partwise.data.labels import plain_words, readable_labels
from partwise.data.listing import Listing, some_of, tidy
from partwise.data.sample import THUMBNAIL_SIDE, thumbnails

VERSION = 1


class OtherClasses(DataError):
    """The model knows none of the data's classes."""


def split_file(dataset: Dataset) -> bytes:
    """Each image's name, label, hash and thumbnail. By the last two it is known again, moved or saved afresh.

    A model's folder gets sketches in the thumbnails' place. A published set brings its splits, so there the file serves
    only to know a training image outside that set.
    """
    if dataset.kind != "folders":
        seen = {split: _as_text(dataset.split(split)) for split in ("train", "val")}
        return without_thumbnails(json.dumps({"version": VERSION, "thumbnails": seen}).encode())
    splits = {split: dataset.split(split) for split in SPLITS}
    columns = {
        "sha256": {split: list(map(file_hash, samples)) for split, samples in splits.items()},
        "labels": {split: [sample.label for sample in samples] for split, samples in splits.items()},
        "thumbnails": {split: _as_text(samples) for split, samples in splits.items()},
    }
    return json.dumps({"version": VERSION, **dataset.split_table(), **columns}, indent=1).encode()


def _as_text(samples: Sequence[Sample]) -> str:
    return base64.b64encode(thumbnails(samples).tobytes()).decode()


class Recorded(NamedTuple):
    split: str
    name: str
    hash: str


def recorded_photos(folder: Path) -> list[Recorded]:
    """The user's photos that a model was made from."""
    saved = _saved(folder / SPLIT_TABLE)
    hashes = saved.get("sha256", {})
    return [
        Recorded(split, *pair) for split in hashes for pair in zip(saved.get(split, ()), hashes[split], strict=False)
    ]


def split_as_before(dataset: Dataset, folder: Path, trained_on: Collection[str]) -> Dataset:
    """A model's photos keep their splits, and draw their groups along. New ones in `trained_on` are not held out."""
    before = {photo.hash: photo.split for photo in recorded_photos(folder)}
    placed = [(split, sample) for split in SPLITS for sample in dataset.split(split)]
    members = list(zip(copy_groups([sample for _, sample in placed]).tolist(), placed, strict=True))
    home = {group: "train" for group, (_, sample) in members if sample.name in trained_on}
    home |= {group: before[file_hash(sample)] for group, (_, sample) in members if file_hash(sample) in before}
    moved = {sample: before.get(file_hash(sample)) or home.get(group, split) for group, (split, sample) in members}
    train, val, test = (tuple(sample for sample in moved if moved[sample] == split) for split in SPLITS)
    is_whole = val and test and len({sample.label for sample in train}) == len(dataset.classes)
    return dataclasses.replace(dataset, train=train, val=val, test=test) if is_whole else dataset


def remembered_training(folder: Path) -> tuple[Sample, ...]:
    """The training images as thumbnails, if this user has them."""
    saved = _saved(picture_path(folder, THUMBNAILS)) or _saved(folder / SPLIT_TABLE)
    if "thumbnails" not in saved:
        return ()
    return tuple(map(Sample, saved["train"], saved["labels"]["train"], saved["thumbnails"]["train"]))


def open_as_trained(path: Path, folder: Path, card: Card, classes_from: str | None = None) -> Dataset:
    """The labelled images at `path`, for the model in `folder`.

    Classes are the card's, matched by name; others are named in `skipped`. An image lies in the split that it had in
    training, and one that the model has never met is a test image. Any split may be empty.
    """
    found = find_data(path, card.dataset)
    if found.kind == "folders":
        dataset = _undivided(_listing(found.path, card, classes_from))
    else:
        dataset = found.read(found.path, card.recipe.seed)
    labels = match_classes(dataset.classes, card)
    if not dataset.classes:
        cause = "".join(f" {line}" for line in dataset.skipped[:1])
        raise DataError(f"{path} holds no labelled images: put them in one folder per class.{cause}")
    if all(label is None for label in labels):
        raise OtherClasses(
            f"{path} has the classes {some_of(list(dataset.classes))}, which this model does not know. "
            f"It knows {some_of(list(card.labels))}."
        )

    placed = [(given, sample) for given in SPLITS for sample in dataset.split(given)]
    unknown = Counter(dataset.classes[sample.label] for _, sample in placed if labels[sample.label] is None)
    known = [(given, sample, label) for given, sample in placed if (label := labels[sample.label]) is not None]
    is_published = dataset.kind == card.dataset != "folders"
    recorded = None if is_published else _recorded_splits(folder, [sample for _, sample, _ in known])
    splits: dict[str, list[Sample]] = {split: [] for split in SPLITS}
    for index, (given, sample, label) in enumerate(known):
        splits[recorded[index] if recorded else given].append(sample.relabelled(label))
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
    loose = {plain_words(name): index for names in (card.labels, card.classes) for index, name in enumerate(names)}
    return [
        exact.get(name, loose.get(plain_words(name), loose.get(plain_words(label))))
        for name, label in zip(classes, readable_labels(classes), strict=True)
    ]


def _listing(root: Path, card: Card, answer: str | None) -> Listing:
    """The model's classes settle an ambiguous layout only if every other reading has none of them."""
    try:
        return list_images(root, answer)
    except AmbiguousData as doubt:
        listings = [list_images(root, choice) for choice in doubt.choices if not choice.endswith("/")]
        fitting = [one for one in listings if any(label is not None for label in match_classes(one.classes, card))]
        if len(fitting) > 1:
            raise
        return (fitting or listings)[0]


def _undivided(listing: Listing) -> Dataset:
    """With only the splits that the data brings. Where it brings none, all images are test images."""
    given, left_out, _ = usable_samples(listing, "test")
    train, val, test = (tuple(given[split]) for split in SPLITS)
    classes, skipped = listing.classes, describe(listing.skipped | left_out)
    return Dataset("folders", classes, readable_labels(classes), train, val, test, skipped, reading=listing.reading)


def _saved(path: Path) -> dict[str, Any]:
    """With the thumbnails and the sketches as arrays. Empty where there is no such file."""
    if not path.is_file():
        return {}
    saved = read_versioned(path, VERSION)
    try:
        for split, text in saved.get("sketches", {}).items():
            stored = np.frombuffer(base64.b64decode(text), np.uint8)
            saved["sketches"][split] = stored.reshape(-1, fingerprints.SKETCH_BYTES)
        for split, text in saved.get("thumbnails", {}).items():
            pixels = np.frombuffer(base64.b64decode(text), np.uint8)
            saved["thumbnails"][split] = pixels.reshape(len(saved["labels"][split]), THUMBNAIL_SIDE, THUMBNAIL_SIDE)
            saved.setdefault("sketches", {})[split] = fingerprints.sketches(pixels)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise CheckpointError(f"{path} is damaged.") from error
    return saved


def _recorded_splits(folder: Path, samples: Sequence[Sample]) -> list[str] | None:
    """Each sample's, by its bytes or else by its picture. A list from before thumbnails has names to go by."""
    if not (saved := _saved(folder / SPLIT_TABLE)):
        return None
    photos = recorded_photos(folder)
    by_hash = {photo.hash: photo.split for photo in reversed(photos)}
    by_both = {(photo.name, photo.hash): photo.split for photo in photos}
    digests = map(file_hash, samples)
    splits = [by_both.get((s.name, digest)) or by_hash.get(digest) for s, digest in zip(samples, digests, strict=True)]
    guesses = _by_picture(saved, samples) if "sketches" in saved else _by_name(folder, saved, samples)
    return [split or guess for split, guess in zip(splits, guesses, strict=True)]


def _by_picture(saved: dict[str, Any], samples: Sequence[Sample]) -> list[str]:
    """A picture that was in several splits counts as trained on."""
    asked, known = fingerprints.sketches(thumbnails(samples)), saved["sketches"]
    trained, validated = (fingerprints.same_pictures(asked, known.get(split, ())) for split in ("train", "val"))
    return np.select([trained, validated], ["train", "val"], "test").tolist()


def _by_name(folder: Path, saved: dict[str, Any], samples: Sequence[Sample]) -> list[str]:
    """Names count unless these are other photos, numbered alike. The test images' namesakes tell."""
    split_of = {name: split for split in SPLITS for name in saved.get(split, ())}
    names = [next(filter(split_of.__contains__, _spellings(sample)), "") for sample in samples]
    hash_of = _test_hashes(folder)
    differences = [
        fingerprints.hash_distance(hash_of[name], fingerprints.perceptual_hash(sample))
        for name, sample in zip(names, samples, strict=True)
        if name in hash_of
    ]
    are_others = bool(differences) and np.median(differences) > fingerprints.SAME_PICTURE
    return ["test" if are_others else split_of.get(name, "test") for name in names]


def _spellings(sample: Sample) -> list[str]:
    """The user may now give a folder further up or down."""
    steps = sample.source.absolute().parts if isinstance(sample.source, Path) else ()
    return [*("/".join(steps[start:]) for start in range(len(steps))), sample.name]


def _test_hashes(folder: Path) -> dict[str, np.ndarray]:
    """By name, from the model's per-image table, if it has a sound one."""
    try:
        arrays = safetensors.numpy.load((folder / IMAGE_TABLE).read_bytes())
        return dict(zip(json.loads(arrays["about"].tobytes())["names"], arrays["perceptual_hash"], strict=True))
    except (OSError, SafetensorError, KeyError, ValueError):
        return {}


def file_hash(sample: Sample) -> str:
    return sample.digest().hex()[:16]
