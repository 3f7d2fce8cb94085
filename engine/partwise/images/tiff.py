"""TIFF is a container for nearly anything. Its tags tell a camera's RAW file, or a thumbnail, from a picture."""

import contextlib
from collections.abc import Mapping
from typing import IO, Any

from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

Tags = Mapping[int, Any]

_SENSOR_DATA = (32803, 34892)  # photometric interpretations: a colour filter array, and linear raw
_MAX_DIRECTORIES = 8

# Pillow knows 16-bit grey in which zero is white in only one byte order.
TiffImagePlugin.OPEN_INFO.setdefault((TiffImagePlugin.MM, 0, (1,), 1, (16,), ()), ("I;16B", "I;16B"))


def is_raw(stream: IO[bytes]) -> bool:
    first = _directory(stream)
    children = _as_tuple(first.get(Tag.SubIFDs, ()))[:_MAX_DIRECTORIES]
    return marks_raw(first) or any(marks_raw(_directory(stream, offset)) for offset in children)


def marks_raw(tags: Tags) -> bool:
    hides_the_picture = _is_preview(tags) and Tag.SubIFDs in tags
    return hides_the_picture or Tag.DNGVersion in tags or tags.get(Tag.PhotometricInterpretation) in _SENSOR_DATA


def skip_previews(image: Image.Image) -> None:
    """Some scanners write a thumbnail as the first page."""
    with contextlib.suppress(EOFError):
        while _is_preview(getattr(image, "tag_v2", {})) and image.tell() < _MAX_DIRECTORIES:
            image.seek(image.tell() + 1)


def _is_preview(tags: Tags) -> bool:
    return tags.get(Tag.NewSubfileType) == 1


def _directory(stream: IO[bytes], offset: int | None = None) -> Tags:
    """The first directory, or the one at `offset`. Empty if it is not to be read."""
    stream.seek(0)
    header = stream.read(16)
    try:
        directory = TiffImagePlugin.ImageFileDirectory_v2(header if header[2] == 43 else header[:8])
        stream.seek(directory.next if offset is None else offset)
        directory.load(stream)
        return dict(directory)
    except Exception:  # as in decoding, bad bytes raise anything
        return {}


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
