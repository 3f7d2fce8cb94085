"""Seeded, stratified splits for data that comes without them."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from partwise.data.dataset import SPLITS
from partwise.data.sample import DataError, Sample

HELD_OUT_SHARE = 0.15  # of each class, for each split that has to be made

Splits = dict[str, tuple[Sample, ...]]


def lot(key: bytes, seed: int) -> bytes:
    """A sort key that shuffles: the same on every machine, whatever else is in the data set."""
    return hashlib.sha256(f"{seed}:".encode() + key).digest()


def by_class(samples: Sequence[Sample]) -> dict[int, list[Sample]]:
    members = defaultdict(list)
    for sample in samples:
        members[sample.label].append(sample)
    return members


def complete_splits(given: Mapping[str, Sequence[Sample]], classes: Sequence[str], seed: int) -> Splits:
    """Keep the splits that are given, and take those that are missing out of the training images."""
    splits = {name: tuple(given.get(name, ())) for name in SPLITS}
    if not splits["train"]:
        raise DataError("The data set has no training images.")
    missing = [name for name in ("test", "val") if not splits[name]]
    if not missing:
        return splits

    groups = _movable_groups(splits, seed)
    moved: dict[Sample, str] = {}
    for label, members in by_class(splits["train"]).items():
        dealt = _deal(groups[label], len(members), missing)
        if len(dealt) == len(members) or set(dealt.values()) != set(missing):
            raise DataError(
                f"Class {classes[label]!r} has too few different training images to set some aside for "
                f"{' and '.join(missing)}: add images that are not copies of others."
            )
        moved |= dealt
    pool = splits["train"]
    for name in ("train", *missing):
        splits[name] = tuple(sample for sample in pool if moved.get(sample, "train") == name)
    return splits


def _movable_groups(splits: Splits, seed: int) -> dict[int, list[list[Sample]]]:
    """Each class's training images in seeded order, exact copies together.

    An image with a copy in another class, or in a given split, is left out: it stays in training.
    """
    elsewhere = {sample.digest() for sample in splits["val"] + splits["test"]}
    copies = defaultdict(list)
    for sample in splits["train"]:
        copies[sample.digest()].append(sample)
    groups = defaultdict(list)
    for digest in sorted(copies.keys() - elsewhere, key=lambda digest: lot(digest, seed)):
        if len({sample.label for sample in copies[digest]}) == 1:
            groups[copies[digest][0].label].append(copies[digest])
    return groups


def _deal(groups: list[list[Sample]], class_size: int, names: list[str]) -> dict[Sample, str]:
    """Give each named split its share of one class. Much-copied images are dealt last, so they train."""
    share = max(1, round(HELD_OUT_SHARE * min(class_size, len(groups))))
    queue = sorted(groups, key=len)
    return {
        sample: name
        for turn, name in enumerate(names)
        for group in queue[turn * share : (turn + 1) * share]
        for sample in group
    }
