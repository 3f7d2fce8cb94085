"""Seeded, stratified splits for data that comes without them."""

import hashlib
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence

from partwise.data.copies import copy_groups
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

    near, exact = (_movable_groups(splits, seed, near) for near in (True, False))
    moved: dict[Sample, str] = {}
    for label, members in sorted(by_class(splits["train"]).items(), key=lambda item: (len(item[1]), item[0])):
        # Frames of one video are all one group. They can still be split, and the report then counts them.
        for groups in (near[label], exact[label]):
            dealt = _deal(groups, members, len(exact[label]), missing, moved if groups is near[label] else {})
            if {(dealt.get(sample) or moved.get(sample, "train")) for sample in members} == {"train", *missing}:
                break
        else:
            raise DataError(
                f"Class {classes[label]!r} has too few different training images to set some aside for "
                f"{' and '.join(missing)}: add images that are not copies of others."
            )
        moved |= dealt
    pool = splits["train"]
    for name in ("train", *missing):
        splits[name] = tuple(sample for sample in pool if moved.get(sample, "train") == name)
    return splits


def _movable_groups(splits: Splits, seed: int, near: bool) -> dict[int, list[list[Sample]]]:
    """For each class, the groups of training images that hold one of its own, in seeded order.

    An image with a copy in another class, or in a given split, is left out: it stays in training.
    """
    given, copies = splits["val"] + splits["test"], defaultdict(list)
    firsts = copy_groups(given + splits["train"], near)[len(given) :]
    for first, sample in zip(firsts.tolist(), splits["train"], strict=True):
        if first >= len(given):
            copies[first].append(sample)
    groups = defaultdict(list)
    for group in sorted(copies.values(), key=lambda group: lot(min(map(Sample.digest, group)), seed)):
        if len({(sample.digest(), sample.label) for sample in group}) == len(set(map(Sample.digest, group))):
            for label in {sample.label for sample in group}:
                groups[label].append(group)
    return groups


def _deal(
    groups: list[list[Sample]], members: list[Sample], distinct: int, names: list[str], settled: Mapping[Sample, str]
) -> dict[Sample, str]:
    """Give each named split its share of a class's `distinct` files. Large groups come last, so they train.

    A patient may have photos in several classes. Such a group is `settled` by the rarest of them.
    """
    label, has = members[0].label, Counter(settled.get(sample) for sample in members)
    queue = deque(sorted((group for group in groups if group[0] not in settled), key=len))
    dealt = {sample: "train" for group in queue for sample in group}
    for name in names:
        wanted = max(1, round(HELD_OUT_SHARE * distinct)) - has[name]
        for _ in range(max(1, len(groups) // 3)):
            if queue and wanted > 0:
                dealt |= dict.fromkeys(group := queue.popleft(), name)
                wanted -= sum(sample.label == label for sample in group)
    return dealt
