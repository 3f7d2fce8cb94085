"""One labelled image, and the error that all readers of data raise."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from partwise.errors import PartwiseError
from partwise.images import PhotoError, load_photo


class DataError(PartwiseError):
    """A data set is missing, too small or malformed."""


@dataclass(frozen=True)
class Sample:
    """One labelled image. A file is decoded when asked for, and never kept."""

    name: str  # stable, and unique in its data set
    label: int  # index into the data set's classes
    source: Path | bytes | np.ndarray = field(compare=False, repr=False)

    def image(self, longest: int = 1024) -> Image.Image:
        try:
            return load_photo(self.source, longest)
        except PhotoError as error:
            raise PhotoError(f"{self.name}: {error}") from error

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
