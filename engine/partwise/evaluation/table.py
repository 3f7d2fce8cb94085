"""The per-image table: a row for each image that a model was measured on. Needs no torch.

An image's rival is the likeliest class other than its true one. Its margin is the rival's lead over the true class,
so it is positive for a mistake. A concept's blame is its exact part of that margin.
"""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from partwise.checkpoint.card import Card, CheckpointError
from partwise.checkpoint.upgrade import equivalent_hashes
from partwise.disk.tables import csv_file

VERSION = 1
_SAID_OF_VERDICT = ("label", "class", "probability", "true probability", "rival", "rival probability", "margin")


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
    digest: np.ndarray  # (images, bytes): these two know an image again, see `matching`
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
