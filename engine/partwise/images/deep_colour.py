"""Colour of 16 bits a channel. Pillow keeps the upper 8, which is nearly nothing of a 10-bit picture."""

from typing import IO, Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from partwise.images.formats import UNUSUAL
from partwise.images.limits import PhotoError
from partwise.images.pixels import Size, checked_array, sample_of, shrink_array
from partwise.images.tones import SIXTEEN_BITS, fit_tones

_DEEP_DECODINGS = ("RGB;16B", "RGBA;16B", "LA;16B", ("RGB", 65535))  # what Pillow plans for a PNG, or a PPM
_PLANE_PER_COLOUR, _UNCOMPRESSED = 2, 1


def is_deep(image: Any, stream: IO[bytes]) -> bool:
    """From the header, so ask before loading."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(Tag.BitsPerSample, ())
    if image.format == "JPEG2000":
        stream.seek(0)
        header = stream.read(256).partition(b"ihdr")[2]  # height, width, channels, and then bits less one
        return b"\x07" < header[10:11] <= b"\x0f"
    return image.format in ("PNG", "PPM") and image.tile[0].args in _DEEP_DECODINGS


def was_misread(image: Image.Image) -> bool:
    """Whether a loaded, deep image needs `decode`."""
    upper_bytes = sample_of(image)[..., :3].astype(np.uint16).clip(1) - 1  # which may have been rounded up
    is_blank = np.quantile(upper_bytes, 0.99) <= 1  # of 9 bits, only the hot pixels are left
    is_dim = bool(is_blank) or fit_tones(upper_bytes << 8) != SIXTEEN_BITS
    tags = getattr(image, "tag_v2", {})
    if tags.get(Tag.PlanarConfiguration) == _PLANE_PER_COLOUR and (
        is_dim or tags.get(Tag.Compression, _UNCOMPRESSED) == _UNCOMPRESSED
    ):
        raise PhotoError(UNUSUAL.format("TIFF"))  # both libraries would scramble it
    return is_dim or image.format == "JPEG2000"  # whose brightest values Pillow wraps round to black


def decode(stream: IO[bytes], size: Size) -> Image.Image | None:
    """OpenCV keeps all 16 bits. Like Pillow, it turns a TIFF upright, and nothing else."""
    import cv2

    stream.seek(0)
    values = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    return None if values is None else shrink_array(checked_array(values), size, any_unit=True, bgr=True)
