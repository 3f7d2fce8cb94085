"""How large and how small a photo may be."""

import warnings

from PIL import Image

from partwise.errors import PartwiseError

MAX_PIXELS = 210_000_000  # above a 200-megapixel phone's JPEG, which decodes at an eighth of its size
MAX_DECODED_PIXELS = 70_000_000  # above a 64-megapixel phone; other formats must be held whole in memory
MAX_BYTES = 200_000_000
MAX_FILES = 200  # per upload
MIN_SIDE = 16
MAX_ASPECT = 50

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
