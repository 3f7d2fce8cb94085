"""Whatever people call a photo, as upright RGB pixels; or one sentence on why it is not one."""

import base64
import io
from collections.abc import Callable
from typing import NamedTuple

from PIL import Image

from partwise.images.decoder import load_photo
from partwise.images.formats import SUFFIXES
from partwise.images.limits import (
    MAX_ASPECT,
    MAX_BYTES,
    MAX_DECODED_PIXELS,
    MAX_FILES,
    MAX_PIXELS,
    MIN_SIDE,
    PhotoError,
)
from partwise.images.pixels import shrink
from partwise.images.sources import Photo, reusable

__all__ = [
    "MAX_ASPECT",
    "MAX_BYTES",
    "MAX_DECODED_PIXELS",
    "MAX_FILES",
    "MAX_PIXELS",
    "MIN_SIDE",
    "SUFFIXES",
    "Box",
    "Enlarge",
    "Photo",
    "PhotoError",
    "data_url",
    "encode",
    "load_photo",
    "reusable",
]

Enlarge = Callable[[int], Image.Image]  # the same photo, with up to that many pixels on its longer side


class Box(NamedTuple):
    """A rectangle, in pixels of the image that it belongs to. It may run past that image's edge."""

    left: float
    top: float
    right: float
    bottom: float


def encode(image: Image.Image, format: str = "JPEG", quality: int = 90, **options: object) -> bytes:
    """The image as the bytes of a file."""
    if format.upper() == "JPEG" and image.mode not in ("RGB", "L"):
        image = shrink(image, image.size)
    buffer = io.BytesIO()
    image.save(buffer, format, quality=quality, **options)
    return buffer.getvalue()


def data_url(picture: Image.Image | bytes, subtype: str = "jpeg") -> str:
    """Of an image, or of the bytes of a file such as `webp` or `svg+xml`."""
    contents = picture if isinstance(picture, bytes) else encode(picture, subtype)
    return f"data:image/{subtype};base64,{base64.b64encode(contents).decode()}"
