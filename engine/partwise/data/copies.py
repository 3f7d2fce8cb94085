"""Images that a data set holds more than once: the same file, or the same picture mirrored, turned, resized or relit.

Near copies are told by the edges of their thumbnails, and only within a class, which is where they flatter a score.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from partwise.data.dataset import SPLITS, Dataset
from partwise.data.listing import some_of
from partwise.data.sample import Sample, thumbnails

NEARNESS = 0.1  # near copies differ by at most this share of what two images of their class usually do
SAME_TONES = 2  # of 255: by which the pixels of one picture's thumbnails differ on average, even in a coarse JPEG
CANDIDATES = 12  # that each image is compared with
_FREQUENCIES = 5  # along each side, by which the candidates are looked up


def copy_groups(samples: Sequence[Sample], near: bool = True) -> np.ndarray:
    """For each sample, the index of the first one that it is a copy of or shares a `group` with, or else its own.

    Without `near`, only identical files count.
    """
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(range(len(samples)))
    files: dict[bytes, int] = {}
    named: dict[str, int] = {}
    classes = defaultdict(list)
    for index, sample in enumerate(samples):
        groups.merge(files.setdefault(sample.digest(), index), index)
        if near and sample.group:
            groups.merge(named.setdefault(sample.group, index), index)
    for _, index in sorted(files.items()):  # so that neither names nor order matter
        classes[samples[index].label].append(index)
    for members in classes.values():
        if near and len(members) > 1:
            for first, second in _near_pairs(thumbnails([samples[index] for index in members])):
                groups.merge(members[first], members[second])
    firsts: dict[int, int] = {}
    return np.array([firsts.setdefault(groups[index], index) for index in range(len(samples))], int)


def distinct(samples: Sequence[Sample]) -> list[Sample]:
    """Without their copies, and with one photo of each burst or individual."""
    return [samples[index] for index in np.unique(copy_groups(samples))]


def has_copy_in(samples: Sequence[Sample], others: Sequence[Sample]) -> np.ndarray:
    """Whether each sample has an exact or near copy, or a photo of its group, among the others."""
    return copy_groups([*others, *samples])[len(others) :] < len(others)


def describe_copies(dataset: Dataset) -> list[str]:
    """A sentence for each image that has copies, with those that would mislead first."""
    placed = [(split, sample) for split in SPLITS for sample in dataset.split(split)]
    groups, ungrouped = defaultdict(list), [sample.relabelled(sample.label, group="") for _, sample in placed]
    for first, member in zip(copy_groups(ungrouped).tolist(), placed, strict=True):
        groups[first].append(member)
    harmful, harmless = [], []
    for group in (group for group in groups.values() if len(group) > 1):
        exact = len({sample.digest() for _, sample in group}) == 1
        sentence = f"{some_of([sample.name for _, sample in group])} are {'' if exact else 'nearly '}the same image"
        if len({sample.label for _, sample in group}) > 1:
            harmful.append(f"{sentence}, in different classes.")
        elif len({split for split, _ in group}) > 1:
            harmful.append(f"{sentence}, in different splits.")
        else:
            harmless.append(f"{sentence}.")
    return harmful + harmless


def _near_pairs(pictures: np.ndarray) -> Iterator[list[int]]:
    """pictures: (images, side, side), in no meaningful order."""
    edges = _edges(pictures)
    usual = np.median(1 - np.vecdot(edges, np.roll(edges, 1, axis=0))) if len(edges) > 3 else 1
    limit = NEARNESS * min(usual, 1) * np.clip(usual, 0.25, 1)  # under a fixed camera, likeness says less
    views = [_edges(np.rot90(side, turns, (1, 2))) for side in (pictures, pictures.mT) for turns in range(4)]
    for candidate in _candidates(pictures).T:
        chosen = edges[candidate]
        difference = 1 - np.max([np.vecdot(view, chosen) for view in views], axis=0)
        tones = np.abs(pictures.astype(np.int16) - pictures[candidate])
        is_same = (tones.mean(axis=(1, 2)) < SAME_TONES) & (tones.max(axis=(1, 2)) < 4 * SAME_TONES)
        near = np.flatnonzero((difference < limit) | is_same)
        yield from np.column_stack([near, candidate[near]]).tolist()


def _edges(pictures: np.ndarray) -> np.ndarray:
    """The steps between neighbouring pixels, as unit vectors, so that brightness and contrast drop out."""
    steps = [np.diff(pictures.astype(np.float32), axis=axis).reshape(len(pictures), -1) for axis in (1, 2)]
    return _unit(np.hstack(steps))


def _candidates(pictures: np.ndarray) -> np.ndarray:
    """(images, candidates): the nearest by the strength of their low frequencies, which no turn or mirror changes."""
    from scipy.fft import dctn
    from scipy.spatial import KDTree

    strength = np.abs(dctn(pictures, axes=(1, 2), norm="ortho"))
    rows, columns = np.triu_indices(_FREQUENCIES)
    keys = _unit((strength + strength.mT)[:, rows, columns] * np.hypot(rows, columns))
    return KDTree(keys).query(keys, min(1 + CANDIDATES, len(keys)), eps=2)[1]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
