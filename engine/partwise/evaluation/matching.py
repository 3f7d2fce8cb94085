"""Finding a table's images again, under other names and in other files. Needs no torch.

The same file is known by its digest. The same picture saved afresh, as when FER-2013's CSV becomes folders of JPEGs,
is known by its perceptual hash.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from partwise.data import Sample
from partwise.data.copies import SAME_PICTURE, perceptual_hash
from partwise.evaluation.table import ImageTable

DIGEST_BYTES = 8
CANDIDATES = 8  # rows that one picture is tried against
NOT_FOUND = -1


def digest(sample: Sample) -> np.ndarray:
    return np.frombuffer(sample.digest()[:DIGEST_BYTES], np.uint8)


def best_match(tables: Iterable[ImageTable], samples: Sequence[Sample]) -> tuple[ImageTable, np.ndarray] | None:
    """The first of the tables that hold most of the samples, and the index of each row's sample, or NOT_FOUND.

    A row and its sample have the same true class, so an image that has been relabelled since has no row.
    """
    digests = cache(lambda: [(sample.label, digest(sample).tobytes()) for sample in samples])
    hash_of = cache(lambda index: perceptual_hash(samples[index]))
    matches = []
    for table in tables:
        found = _same_files(table, digests())
        _add_same_pictures(table, found, samples, hash_of)
        matches.append((table, found))
    return max(matches, key=lambda pair: (pair[1] != NOT_FOUND).sum(), default=None)


def _same_files(table: ImageTable, digests: Sequence[tuple[int, bytes]]) -> np.ndarray:
    copies = defaultdict(list)
    for index, key in reversed(list(enumerate(digests))):
        copies[key].append(index)
    keys = zip(table.true.tolist(), map(np.ndarray.tobytes, table.digest), strict=True)
    return np.array([copies[key].pop() if copies[key] else NOT_FOUND for key in keys])


def _add_same_pictures(
    table: ImageTable, found: np.ndarray, samples: Sequence[Sample], hash_of: Callable[[int], np.ndarray]
) -> None:
    """In place, and the nearest pairs first, so that a burst of like photos is not dealt out wrongly."""
    labels = np.unique(table.true[found == NOT_FOUND]).tolist()
    open_rows = {label: np.flatnonzero((found == NOT_FOUND) & (table.true == label)) for label in labels}
    taken, pairs = set(found.tolist()), []
    for index, sample in enumerate(samples):
        if index not in taken and (rows := open_rows.get(sample.label)) is not None:
            distances = np.bitwise_count(table.perceptual_hash[rows] ^ hash_of(index)).sum(axis=1)
            near = [place for place in distances.argsort()[:CANDIDATES] if distances[place] <= SAME_PICTURE]
            pairs += [(distances[place], rows[place], index) for place in near]
    for _, row, index in sorted(pairs):
        if found[row] == NOT_FOUND and index not in taken:
            found[row] = index
            taken.add(index)
