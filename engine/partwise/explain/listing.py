"""From what people give as "these photos" to a list of them: folders and patterns are opened up."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch

from partwise.data import DataError
from partwise.data.files import is_litter, scan
from partwise.images import Photo, PhotoError
from partwise.images.sources import OpenFile

Photos = Photo | Iterable[Photo]


class Named(NamedTuple):
    name: str
    photo: Photo | PhotoError  # or why a folder or a pattern gave none


def list_photos(photos: Photos) -> Iterator[Named]:
    """In the order given. A folder's come by name, and those of its subfolders after them."""
    each = cast(Iterable[Photo], photos if _is_several(photos) else [photos])
    for number, photo in enumerate(each, start=1):
        if isinstance(photo, str | os.PathLike):
            yield from _at(os.fsdecode(photo))
        else:
            name = getattr(photo, "filename", None) or getattr(photo, "name", None)
            yield Named(name if isinstance(name, str) else f"photo {number}", photo)


def _is_several(photos: object) -> bool:
    if isinstance(photos, np.ndarray | torch.Tensor):
        return photos.ndim in (1, 4)  # paths, or a batch
    return isinstance(photos, Iterable) and not isinstance(photos, str | bytes | bytearray | memoryview | OpenFile)


def _at(name: str) -> list[Named]:
    path = os.path.expanduser(name)  # noqa: PTH111  # Path's own raises on a name such as ~draft.jpg
    if os.path.isdir(path):  # noqa: PTH112  # and this on a name that is too long
        found, none = [path], "The folder holds no photos."
    elif re.search(r"[*?[]", path) and "://" not in path and not os.path.lexists(path):
        matches = sorted(glob.glob(path, recursive=True))  # noqa: PTH207  # Path's takes no absolute pattern
        found = [match for match in matches if not is_litter(Path(match).name)]
        none = "The file does not exist, and no file matches it as a pattern."
    else:
        return [Named(name, name)]
    try:
        files = dict.fromkeys(str(file) for each in map(Path, found) for file in _files(each))
    except DataError as error:
        return [Named(name, PhotoError(str(error)))]
    return [Named(file, file) for file in files] or [Named(name, PhotoError(none))]


def _files(path: Path) -> list[Path]:
    return scan(path).all_photos if path.is_dir() else [path]
