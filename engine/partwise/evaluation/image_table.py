"""The per-image table: a row for each image that a model was measured on; its file; and finding its images again.

An image's rival is the likeliest class other than its true one. Its margin is the rival's lead over the true class,
so it is positive for a mistake. A concept's blame is its exact part of that margin.

The same file is known by its digest. The same picture saved afresh, as when FER-2013's CSV becomes folders of JPEGs,
is known by its perceptual hash. This module needs no torch.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from partwise.checkpoint.card import Card, CheckpointError
from partwise.checkpoint.folder import IMAGE_TABLE, results_folders, save_result
from partwise.checkpoint.upgrade import equivalent_hashes
from partwise.data import Sample
from partwise.data.fingerprints import SAME_PICTURE, hash_distance, perceptual_hash
from partwise.disk.tables import csv_file

VERSION = 1
_SAID_OF_VERDICT = ("label", "class", "probability", "true probability", "rival", "rival probability", "margin")
KEPT_TABLES = 8  # for one model, each of another set of images
DIGEST_BYTES = 8
CANDIDATES = 8  # rows that one picture is tried against
NOT_FOUND = -1


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What every report holds, the first release's too."""

    names: tuple[str, ...]
    true: np.ndarray  # (images,), as are the columns below that give no shape
    verdict: np.ndarray

    @property
    def wrong(self) -> np.ndarray:
        return self.true != self.verdict


@dataclass(frozen=True, eq=False)
class ImageTable(Verdicts):
    rival: np.ndarray
    probability: np.ndarray  # of the verdict
    true_probability: np.ndarray
    rival_probability: np.ndarray
    margin: np.ndarray  # in log-odds; in probability for a model that mixes probabilities
    unfamiliar: np.ndarray
    weight: np.ndarray  # (images, concepts)
    share: np.ndarray  # (images, concepts), of the verdict
    blame: np.ndarray  # (images, concepts)
    digest: np.ndarray  # (images, bytes): these two know an image again
    perceptual_hash: np.ndarray  # (images, bytes)

    @property
    def decided(self) -> np.ndarray:
        """False where no concept was read. There is no verdict then, whatever that column holds."""
        return self.weight.sum(axis=1) > 0

    @property
    def wrong(self) -> np.ndarray:
        return super().wrong | ~self.decided

    def to_csv(self, card: Card, rows: np.ndarray | None = None) -> bytes:
        rows = np.arange(len(self.names)) if rows is None else rows
        classes, labels = np.array(card.classes, object), np.array(card.labels, object)
        columns = {
            "image": np.array(self.names, object),
            "true label": labels[self.true],
            "label": labels[self.verdict],
            "right": ~self.wrong,
            "probability": self.probability,
            "true probability": self.true_probability,
            "rival": labels[self.rival],
            "rival probability": self.rival_probability,
            "margin": self.margin,
        }
        for measure, values in {"weight": self.weight, "share": self.share, "blame": self.blame}.items():
            columns |= {f"{concept} {measure}": values[:, k] for k, concept in enumerate(card.concepts)}
        columns |= {"unfamiliar": self.unfamiliar, "true class": classes[self.true], "class": classes[self.verdict]}
        for name in _SAID_OF_VERDICT:
            columns[name] = np.array([*columns[name]], object)
            columns[name][~self.decided] = None
        return csv_file([columns, *zip(*(values[rows] for values in columns.values()), strict=True)])


_ARRAYS = [field.name for field in fields(ImageTable) if field.name != "names"]


def table_file(table: ImageTable, card: Card) -> bytes:
    arrays = {name: np.ascontiguousarray(getattr(table, name)) for name in _ARRAYS}
    about = {"version": VERSION, "weights_sha256": card.weights_sha256, "names": table.names}
    return safetensors.numpy.save(arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)})


def read_table(path: Path, card: Card) -> ImageTable | None:
    """None if there is no such file, or if it tells of other weights."""
    try:
        arrays = safetensors.numpy.load(path.read_bytes())
        about = json.loads(arrays["about"].tobytes())
        if about["version"] > VERSION:
            raise CheckpointError(f"{path} has version {about['version']}, from a newer Partwise. Upgrade to open it.")
        if about["weights_sha256"] not in equivalent_hashes(card.weights_sha256):
            return None
        table = ImageTable(tuple(about["names"]), **{name: arrays[name] for name in _ARRAYS})
        _check(table, card)
    except FileNotFoundError:
        return None
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise CheckpointError(f"{path} is damaged. Delete it, and make it again with `partwise evaluate`.") from error
    return table


def _check(table: ImageTable, card: Card) -> None:
    lengths = {len(getattr(table, name)) for name in _ARRAYS}
    widths = {values.shape[1:] for values in (table.weight, table.share, table.blame)}
    known = np.isin([table.true, table.verdict, table.rival], range(len(card.classes))).all()
    if lengths != {len(table.names)} or widths != {(len(card.concepts),)} or not known:
        raise ValueError("the columns do not fit the model")


def table_paths(folder: Path, card: Card) -> list[Path]:
    """The model's own table, and then the user's, newest first."""
    return [path for path in (folder / IMAGE_TABLE, *_users_tables(card)) if path.is_file()]


def save_table(table: ImageTable, card: Card) -> Path:
    """It replaces an earlier table only if that has the same images, under the same labels."""
    rows = sorted(zip(map(bytes, table.digest), table.true.tolist(), strict=True))
    images = hashlib.sha256(repr(rows).encode()).hexdigest()[:12]
    path = save_result(card, f"{images}-{IMAGE_TABLE}", table_file(table, card))
    for old in _users_tables(card)[KEPT_TABLES:]:
        old.unlink(missing_ok=True)
    return path


def _users_tables(card: Card) -> list[Path]:
    paths = (path for folder in results_folders(card) for path in folder.glob(f"[!.]*-{IMAGE_TABLE}"))
    return sorted(paths, key=lambda path: -path.stat().st_mtime_ns)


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
        found = same_files(table, digests())
        _add_same_pictures(table, found, samples, hash_of)
        matches.append((table, found))
    return max(matches, key=lambda pair: (pair[1] != NOT_FOUND).sum(), default=None)


def same_files(table: ImageTable, files: Sequence[tuple[int | None, bytes]]) -> np.ndarray:
    """For each row, the index of the file that has its true class and its digest, or NOT_FOUND. Each serves once."""
    copies = defaultdict(list)
    for index, key in reversed(list(enumerate(files))):
        copies[key].append(index)
    keys = zip(table.true.tolist(), map(np.ndarray.tobytes, table.digest), strict=True)
    return np.array([copies[key].pop() if copies[key] else NOT_FOUND for key in keys], int)


def _add_same_pictures(
    table: ImageTable, found: np.ndarray, samples: Sequence[Sample], hash_of: Callable[[int], np.ndarray]
) -> None:
    """In place, and the nearest pairs first, so that a burst of like photos is not dealt out wrongly."""
    labels = np.unique(table.true[found == NOT_FOUND]).tolist()
    open_rows = {label: np.flatnonzero((found == NOT_FOUND) & (table.true == label)) for label in labels}
    taken, pairs = set(found.tolist()), []
    for index, sample in enumerate(samples):
        if index not in taken and (rows := open_rows.get(sample.label)) is not None:
            distances = hash_distance(table.perceptual_hash[rows], hash_of(index))
            near = [place for place in distances.argsort()[:CANDIDATES] if distances[place] <= SAME_PICTURE]
            pairs += [(distances[place], rows[place], index) for place in near]
    for _, row, index in sorted(pairs):
        if found[row] == NOT_FOUND and index not in taken:
            found[row] = index
            taken.add(index)
