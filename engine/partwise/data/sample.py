"""One labelled image, and the error that all readers of data raise."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from partwise.disk.files import on_os_error
from partwise.errors import PartwiseError
from partwise.images import PhotoError, load_photo

THUMBNAIL_SIDE, DETAIL_SIDE = 16, 32

Result = TypeVar("Result")


class DataError(PartwiseError):
    """A data set is missing, too small or malformed."""


@dataclass(frozen=True)
class Sample:
    """One labelled image. A file is decoded when asked for, and only its thumbnails are kept."""

    name: str  # stable, and unique in its data set
    label: int  # index into the data set's classes
    source: Path | bytes | np.ndarray = field(compare=False, repr=False)
    group: str = field(default="", compare=False)  # shared by the frames of a burst, or the photos of an individual
    _known: dict[object, bytes] = field(default_factory=dict, init=False, compare=False, repr=False)

    def image(self, longest: int = 1024) -> Image.Image:
        try:
            return load_photo(self.source, longest)
        except PhotoError as error:
            raise PhotoError(f"{self.name}: {error}") from error

    def thumbnail(self, side: int = THUMBNAIL_SIDE) -> np.ndarray:
        """The picture as a small grey square, by which it is known in another file."""
        if side not in self._known:
            grey = self.image(4 * THUMBNAIL_SIDE).convert("L")
            for each in {side, THUMBNAIL_SIDE, DETAIL_SIDE}:
                self._known[each] = grey.resize((each, each), Image.Resampling.LANCZOS).tobytes()
        return np.frombuffer(self._known[side], np.uint8).reshape(side, side)

    def relabelled(self, label: int, group: str | None = None) -> "Sample":
        sample = Sample(self.name, label, self.source, self.group if group is None else group)
        sample._known.update(self._known)
        return sample

    def digest(self) -> bytes:
        """SHA-256 of the contents: equal for exact copies, whatever their names."""
        if isinstance(self.source, np.ndarray):
            layout = f"{self.source.dtype}{self.source.shape}".encode()
            return hashlib.sha256(layout + self.source.tobytes()).digest()
        if isinstance(self.source, bytes):
            return hashlib.sha256(self.source).digest()
        with on_os_error(f"{self.source} cannot be read", DataError):
            status = self.source.stat()
            if (version := (status.st_mtime_ns, status.st_size)) not in self._known:
                self._known[version] = hashlib.sha256(self.source.read_bytes()).digest()
            return self._known[version]


def thumbnails(samples: Sequence[Sample], side: int = THUMBNAIL_SIDE) -> np.ndarray:
    """(samples, side, side)"""
    in_threads(Sample.thumbnail, [sample for sample in samples if side not in sample._known])
    return np.array([sample.thumbnail(side) for sample in samples], np.uint8).reshape(-1, side, side)


def in_threads(decode: Callable[[Sample], Result], samples: Sequence[Sample]) -> list[Result]:
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        return list(pool.map(decode, samples))
