"""The many ways to hand over a photo, brought down to three: a stream, an array or a PIL image."""

import io
import os
import re
import stat
import sys
from pathlib import Path
from typing import IO, Any, Protocol, runtime_checkable

import numpy as np
from PIL import Image

from partwise.images.limits import MAX_BYTES, PhotoError, check_length

_URL = re.compile(r"\s*[a-z][a-z0-9+.-]+:[/\\]", re.IGNORECASE)  # one letter is a drive, and Path halves the //
_DATA_URL = re.compile(r"\s*data:[^,]*,", re.IGNORECASE)
_CLOSED_IMAGE = "The PIL image is closed: pass it while it is open, or pass its path."


@runtime_checkable
class OpenFile(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Tensor(Protocol):
    """A torch tensor, named without importing torch."""

    def detach(self) -> Any: ...


Photo = str | os.PathLike | bytes | OpenFile | Image.Image | np.ndarray | Tensor
Source = str | os.PathLike | bytes | Image.Image | np.ndarray


def reusable(photo: Photo) -> Source:
    """The photo in a form that can be loaded again and again: an open file as bytes, a tensor as an array."""
    if isinstance(photo, str | os.PathLike | bytes | Image.Image | np.ndarray):
        return photo
    if isinstance(photo, bytearray | memoryview):
        return bytes(photo)
    if isinstance(photo, OpenFile):
        return _contents(photo)
    if "torch" in sys.modules and isinstance(photo, sys.modules["torch"].Tensor):
        return _channels_last(photo)
    kinds = "a path, bytes, an open file, a PIL image, an array or a tensor"
    raise PhotoError(f"A photo is {kinds}, not {type(photo).__name__}.")


def open_stream(photo: str | os.PathLike | bytes) -> IO[bytes]:
    if isinstance(photo, bytes):
        check_length(len(photo))
        return io.BytesIO(photo)
    name = os.fsdecode(photo)
    if _DATA_URL.match(name):
        raise PhotoError("This is a data URL, not a file: decode it, and pass the bytes.")
    try:
        path = Path(os.path.expanduser(name))  # noqa: PTH111  # Path's own raises on a name such as ~draft.jpg
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise PhotoError("This is a folder, not a photo.")
        if not stat.S_ISREG(status.st_mode):
            raise PhotoError("This is a pipe or a device, not a photo file.")
        check_length(status.st_size)
        return path.open("rb")
    except (OSError, ValueError) as error:
        if _URL.match(name):
            raise PhotoError("This is a URL, not a file: save the photo, and give its path.") from error
        if isinstance(error, FileNotFoundError | NotADirectoryError | ValueError):
            raise PhotoError("The file does not exist.") from error
        raise PhotoError(f"The file cannot be read ({error.strerror}).") from error


def check_open(image: Image.Image) -> None:
    """A PIL image reads its pixels late, which may be after its `with` block has ended."""
    file = getattr(image, "fp", None)
    if getattr(image, "tile", None) and (file is None or getattr(file, "closed", False)):
        raise PhotoError(_CLOSED_IMAGE)
    try:
        image.load()
    except ValueError as error:
        if "closed" in str(error):
            raise PhotoError(_CLOSED_IMAGE) from error
        raise


def _contents(file: Any) -> bytes:
    """From the start, as Pillow reads. The file stays open, and where it can seek, keeps its position."""
    if getattr(file, "closed", False):
        raise PhotoError("The file is closed: pass it while it is open, or pass its path.")
    if isinstance(file, io.TextIOBase):
        raise PhotoError('The file is open as text: open it with mode "rb".')
    contents = io.BytesIO()
    try:
        position = file.tell() if hasattr(file, "seekable") and file.seekable() else None
        if position is not None:
            file.seek(0)
        while contents.tell() <= MAX_BYTES and (chunk := file.read(1 << 20)):
            contents.write(chunk)
        if position is not None:
            file.seek(position)
    except (OSError, ValueError, TypeError) as error:
        raise PhotoError(f"The open file cannot be read as bytes ({error}).") from error
    if contents.tell() > MAX_BYTES:
        raise PhotoError(f"The file is over the limit of {MAX_BYTES / 1e6:.0f} MB.")
    return contents.getvalue()


def _channels_last(tensor: Any) -> np.ndarray:
    """Torch puts the channels first, and often a batch before them. No side of a photo is as short as 4."""
    if tensor.ndim == 4 and len(tensor) != 1:
        raise PhotoError(f"The tensor is a batch of {len(tensor)} images: pass one at a time.")
    image = tensor[0] if tensor.ndim == 4 else tensor
    if image.ndim == 3 and len(image) <= 4:
        image = image.permute(1, 2, 0)
    return (image.float() if image.is_floating_point() else image).numpy(force=True)
