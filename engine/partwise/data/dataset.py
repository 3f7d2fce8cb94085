"""What every data set looks like once it is open."""

from dataclasses import dataclass, field
from typing import Literal

from partwise.data.annotations import Annotations
from partwise.data.sample import DataError, Sample

Kind = Literal["cub", "fer", "folders"]
SPLITS = ("train", "val", "test")


@dataclass(frozen=True, eq=False)
class Dataset:
    kind: Kind
    classes: tuple[str, ...]  # the data set's own names, sorted
    labels: tuple[str, ...]  # the same classes, for people to read
    train: tuple[Sample, ...] = field(repr=False)
    val: tuple[Sample, ...] = field(repr=False)
    test: tuple[Sample, ...] = field(repr=False)
    skipped: tuple[str, ...] = ()  # "name: cause" for each file left out
    annotations: Annotations | None = None  # CUB only
    reading: str = ""  # for a user's own images: where the classes and the splits were found, as sentences
    unknown: tuple[str, ...] = ()  # in a model's terms: the data's classes that the model lacks

    def split(self, name: str) -> tuple[Sample, ...]:
        if name not in SPLITS:
            raise DataError(f"There is no split called {name!r}: choose train, val or test.")
        return getattr(self, name)

    def split_table(self) -> dict[str, list[str]]:
        """The names in each split, ready to save as JSON."""
        return {name: [sample.name for sample in self.split(name)] for name in SPLITS}
