"""How large and how small a photo may be."""

import math
import warnings

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from partwise.errors import PartwiseError

MAX_PIXELS = 210_000_000  # above a 200-megapixel phone's JPEG, which decodes at an eighth of its size
MAX_DECODED_PIXELS = 70_000_000  # above a 64-megapixel phone; other formats must be held whole in memory
MAX_BYTES = 200_000_000
MAX_FILES = 200  # per upload
MIN_SIDE = 16
MAX_ASPECT = 50

# Measured bytes of working memory per pixel. No other decoder takes more than 8.
_DECODER_BYTES = {"WEBP": 17, "JPEG2000": 20, "AVIF": 11}
_max_decoder_bytes = math.inf

# Pillow's own limit is below a modern phone's. Past ours, a photo is refused, so its warning adds nothing.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class PhotoError(PartwiseError):
    """A photo cannot be used. The message names the cause; the caller adds which photo."""


def check_length(length: int) -> None:
    if length == 0:
        raise PhotoError("The file is empty.")
    if length > MAX_BYTES:
        raise PhotoError(f"The file is {length / 1e6:,.1f} MB, over the limit of {MAX_BYTES / 1e6:.0f} MB.")


def check_size(width: int, height: int, decoded_whole: bool = False) -> None:
    size = f"{width:,} × {height:,} pixels"
    if width * height > MAX_PIXELS:
        raise PhotoError(f"The photo is {size}, over the limit of {MAX_PIXELS / 1e6:.0f} megapixels.")
    if min(width, height) < MIN_SIDE:
        raise PhotoError(f"The photo is too small: it is {size}, and each side needs at least {MIN_SIDE}.")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise PhotoError(f"The photo is too narrow: it is {size}, and the limit is {MAX_ASPECT} to 1.")
    if decoded_whole and width * height > MAX_DECODED_PIXELS:
        limit = f"{MAX_DECODED_PIXELS / 1e6:.0f} megapixels"
        raise PhotoError(f"The photo is {size}, over the limit of {limit} for formats other than JPEG.")


def limit_decoder_memory(max_bytes: float) -> None:
    """For the whole process. A server sets this, since its memory is shared."""
    global _max_decoder_bytes
    _max_decoder_bytes = max_bytes


def check_decoder_memory(image: Image.Image) -> None:
    needed = image.width * image.height * _bytes_per_pixel(image)
    if needed > _max_decoder_bytes:
        raise PhotoError(
            f"Decoding the photo would take {needed / 1e6:,.0f} MB of memory, over this server's limit of "
            f"{_max_decoder_bytes / 1e6:,.0f} MB: save it smaller, or as a plain JPEG."
        )


def _bytes_per_pixel(image: Image.Image) -> float:
    if "progressive" in image.info and isinstance(image, JpegImageFile):  # two bytes for every coefficient
        samples = [across * down for _, across, down, _ in image.layer]
        return 2 * sum(samples) / max(samples)
    return _DECODER_BYTES.get(image.format or "", 0)
