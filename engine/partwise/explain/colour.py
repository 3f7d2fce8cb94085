"""Whether a photo has colours of its own."""

import numpy as np
from PIL import Image

SIDE = 48  # pixels that are looked at
MOST = 0.97  # of them; the rest may be a camera's stamp
# In levels of Cb and Cr, out of 255.
TINT = 25  # the strongest cast that an infrared frame has
SCATTER = 2.6  # around that cast; compression alone gives nearly this much


def is_monochrome(image: Image.Image) -> bool:
    """Grey, or with one faint cast that follows from the brightness, as in an infrared frame."""
    small = image.resize((SIDE, SIDE), Image.Resampling.BOX).convert("RGB").convert("YCbCr")
    pixels = np.asarray(small, dtype=float).reshape(-1, 3)
    powers, chroma = np.vander(pixels[:, 0] / 255, 3), pixels[:, 1:] - 128
    cast = powers @ np.linalg.lstsq(powers, chroma, rcond=None)[0]
    tint, scatter = np.quantile(np.linalg.norm([chroma, chroma - cast], axis=-1), MOST, axis=1)
    return bool(tint <= TINT and scatter <= SCATTER)
