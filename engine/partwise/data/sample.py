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

from partwise.errors import PartwiseError
from partwise.images import PhotoError, load_photo

THUMBNAIL_SIDE = 16

Result = TypeVar("Result")


class DataError(PartwiseError):
    """A data set is missing, too small or malformed."""


@dataclass(frozen=True)
class Sample:
    """One labelled image. A file is decoded when asked for, and only its thumbnail is kept."""

    name: str  # stable, and unique in its data set
    label: int  # index into the data set's classes
    source: Path | bytes | np.ndarray = field(compare=False, repr=False)
    _thumbnail: bytearray = field(default_factory=bytearray, init=False, compare=False, repr=False)

    def image(self, longest: int = 1024) -> Image.Image:
        try:
            return load_photo(self.source, longest)
        except PhotoError as error:
            raise PhotoError(f"{self.name}: {error}") from error

    def thumbnail(self) -> np.ndarray:
        """The picture as a small grey square, by which it is known in another file."""
        if not self._thumbnail:
            grey = self.image(4 * THUMBNAIL_SIDE).convert("L")
            self._thumbnail[:] = grey.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.LANCZOS).tobytes()
        return np.frombuffer(bytes(self._thumbnail), np.uint8).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE)

    def relabelled(self, label: int) -> "Sample":
        sample = Sample(self.name, label, self.source)
        sample._thumbnail[:] = self._thumbnail
        return sample

    def digest(self) -> bytes:
        """SHA-256 of the contents: equal for exact copies, whatever their names."""
        if isinstance(self.source, np.ndarray):
            layout = f"{self.source.dtype}{self.source.shape}".encode()
            return hashlib.sha256(layout + self.source.tobytes()).digest()
        if isinstance(self.source, bytes):
            return hashlib.sha256(self.source).digest()
        try:
            return hashlib.sha256(self.source.read_bytes()).digest()
        except OSError as error:
            raise DataError(f"{self.source} cannot be read ({error.strerror}).") from error


def thumbnails(samples: Sequence[Sample]) -> np.ndarray:
    """(samples, side, side)"""
    return np.array(in_threads(Sample.thumbnail, samples), np.uint8).reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)


def in_threads(decode: Callable[[Sample], Result], samples: Sequence[Sample]) -> list[Result]:
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        return list(pool.map(decode, samples))
