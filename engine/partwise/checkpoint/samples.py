"""samples.zip: small copies of some of a model's photos, so that it can be shown without its data set."""

import io
import itertools
import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from partwise.checkpoint.card import Card, CheckpointError
from partwise.checkpoint.folder import ROOM_BYTES, SAMPLES, picture_path
from partwise.data import Dataset, Sample
from partwise.data.splits import by_class
from partwise.images import encode

VERSION = 1
COUNTS = {"test": 48, "train": 240}  # training photos serve the search for a part's lookalikes
PER_CLASS, SIDE = 12, 512
_INDEX = "samples.json"


def sample_file(dataset: Dataset, wanted: Sequence[Sample] = ()) -> bytes:
    """`wanted` are test images that come before any others."""
    queues = {"test": dict.fromkeys([*wanted, *_in_turns(dataset.test)]), "train": _in_turns(dataset.train)}
    chosen = [(split, sample) for split, count in COUNTS.items() for sample in list(queues[split])[:count]]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        rows = [[split, sample.name, sample.label] for split, sample in chosen]
        archive.writestr(_INDEX, json.dumps({"version": VERSION, "samples": rows}))
        for number, (split, sample) in enumerate(chosen):
            # To a model of drawings or screenshots, a JPEG's artefacts would make its own test image unfamiliar.
            lossless = split == "test" and sample.name.lower().endswith((".png", ".gif", ".bmp"))
            archive.writestr(str(number), encode(sample.image(SIDE), "PNG" if lossless else "JPEG"))
    return buffer.getvalue()


def read_samples(folder: Path, card: Card) -> Dataset | None:
    """A small data set with no validation images, if this user has one for the model."""
    if not (path := picture_path(folder, SAMPLES)).is_file():
        return None
    splits: dict[str, list[Sample]] = {split: [] for split in COUNTS}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(info.file_size for info in archive.infolist()) > 2 * ROOM_BYTES:
                raise ValueError("too large")
            index, labels = json.loads(archive.read(_INDEX)), range(len(card.classes))
            if index["version"] > VERSION:
                raise CheckpointError(f"{path} is from a newer Partwise. Upgrade to open it.")
            for number, (split, name, label) in enumerate(index["samples"]):
                splits[split].append(Sample(str(name), labels[label], archive.read(str(number))))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, TypeError, ValueError) as error:
        raise CheckpointError(f"{path} is damaged. Delete it to use the model without samples.") from error
    return Dataset("folders", card.classes, card.labels, tuple(splits["train"]), (), tuple(splits["test"]))


def _in_turns(samples: Sequence[Sample]) -> list[Sample]:
    """The classes take turns, so that a rare one has its sample too."""
    turns = itertools.islice(itertools.zip_longest(*by_class(samples).values()), PER_CLASS)
    return [sample for turn in turns for sample in turn if sample is not None]
