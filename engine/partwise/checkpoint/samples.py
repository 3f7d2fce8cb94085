"""samples.zip: small copies of some of a model's test photos, so that it can be shown without its data set."""

import io
import itertools
import json
import zipfile
import zlib
from pathlib import Path

from partwise.checkpoint.card import Card, CheckpointError
from partwise.checkpoint.folder import ROOM_BYTES, SAMPLES
from partwise.data import Dataset, Sample
from partwise.data.splits import by_class
from partwise.images import encode

VERSION = 1
COUNT, SIDE = 48, 640
_INDEX = "samples.json"


def sample_file(dataset: Dataset) -> bytes:
    """The classes take turns, so that a rare one has its sample too."""
    turns = itertools.zip_longest(*by_class(dataset.test).values())
    chosen = [sample for turn in turns for sample in turn if sample is not None][:COUNT]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        index = {"version": VERSION, "samples": [[sample.name, sample.label] for sample in chosen]}
        archive.writestr(_INDEX, json.dumps(index))
        for number, sample in enumerate(chosen):
            archive.writestr(f"{number}.jpg", encode(sample.image(SIDE)))
    return buffer.getvalue()


def read_samples(folder: Path, card: Card) -> Dataset | None:
    """A data set of test images only, if the model brings any."""
    if not (folder / SAMPLES).is_file():
        return None
    try:
        with zipfile.ZipFile(folder / SAMPLES) as archive:
            if sum(info.file_size for info in archive.infolist()) > ROOM_BYTES:
                raise ValueError("too large")
            index = json.loads(archive.read(_INDEX))
            if index["version"] > VERSION:
                raise CheckpointError(f"{folder / SAMPLES} is from a newer Partwise. Upgrade to open it.")
            labels = range(len(card.classes))
            test = tuple(
                Sample(str(name), labels[label], archive.read(f"{number}.jpg"))
                for number, (name, label) in enumerate(index["samples"][:COUNT])
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, TypeError, ValueError) as error:
        raise CheckpointError(f"{folder / SAMPLES} is damaged. Delete it to use the model without samples.") from error
    return Dataset("folders", card.classes, card.labels, (), (), test)
