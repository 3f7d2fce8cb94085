"""Decoded pixels of any kind, as a small RGB image. Conversion goes band by band, so nothing large is copied whole."""

import math
from collections.abc import Callable

import numpy as np
from PIL import ExifTags, Image

from partwise.images.limits import PhotoError, check_size
from partwise.images.tones import Tones, fit_opacity, fit_tones

GROUND = "white"  # what shows through transparency

Size = tuple[int, int]
Region = tuple[float, float, float, float]

_REDUCING_GAP = 2.0
_BAND_PIXELS = 1_000_000
_SAMPLE_SIDE = 512
_WHITE_IS_ZERO = 0


def shrink(image: Image.Image, size: Size, region: Region | None = None) -> Image.Image:
    """A fresh RGB image of that size, with none of the metadata."""
    if image.mode in ("RGB", "L") and not image.has_transparency_data:
        return _flatten(image.resize(size, Image.Resampling.BICUBIC, region, reducing_gap=_REDUCING_GAP))
    convert = _deep_grey(image) if image.mode == "F" or image.mode.startswith("I") else _to_plain_mode
    return _by_bands(lambda top, bottom: convert(image.crop((0, top, image.width, bottom))), image.size, size, region)


def shrink_array(array: np.ndarray, size: Size, any_unit: bool = False, bgr: bool = False) -> Image.Image:
    """array: (height, width, 1, 3 or 4), as `checked_array` gives it."""
    step = math.ceil(max(array.shape[:2]) / _SAMPLE_SIDE)
    sample, channels = array[::step, ::step], array.shape[2]
    colours: list[int] | int = 0 if channels == 1 else [2, 1, 0] if bgr else [0, 1, 2]
    is_deep = array.dtype != np.uint8
    tones = fit_tones(sample[..., colours], any_unit) if is_deep else None
    opacity = fit_opacity(array[..., 3]) if is_deep and channels == 4 else None

    def rows(top: int, bottom: int) -> Image.Image:
        band = array[top:bottom]
        image = Image.fromarray(tones.to_8_bits(band[..., colours]) if tones else band[..., colours])
        if channels == 4:
            image.putalpha(Image.fromarray(opacity.to_8_bits(band[..., 3]) if opacity else band[..., 3]))
        return image

    return _by_bands(rows, (array.shape[1], array.shape[0]), size)


def checked_array(array: np.ndarray) -> np.ndarray:
    """With an axis for the channels."""
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise PhotoError(f"The array has shape {array.shape}, not height × width with 1, 3 or 4 channels.")
    if array.dtype.kind not in "buif":
        raise PhotoError(f"The array holds {array.dtype} values, not real numbers.")
    check_size(array.shape[1], array.shape[0])
    return np.atleast_3d(array)


def sample_of(image: Image.Image) -> np.ndarray:
    """Evenly spread pixels, with their exact values."""
    size = min(image.width, _SAMPLE_SIDE), min(image.height, _SAMPLE_SIDE)
    columns = np.linspace(0, image.width - 1, size[0]).astype(int)
    rows = np.linspace(0, image.height - 1, size[1]).astype(int).tolist()
    return np.concatenate([np.asarray(image.crop((0, row, image.width, row + 1)))[:, columns] for row in rows])


def _deep_grey(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    tones = fit_tones(sample_of(image), any_unit=image.format is not None)
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        tones = Tones(tones.white, tones.black)  # Pillow does this itself only up to 8 bits
    return lambda band: Image.fromarray(tones.to_8_bits(np.asarray(band)))


def _to_plain_mode(image: Image.Image) -> Image.Image:
    if image.mode == "La":
        image = image.convert("LA")  # the only way out of premultiplied grey
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _by_bands(
    rows: Callable[[int, int], Image.Image], full: Size, size: Size, region: Region | None = None
) -> Image.Image:
    """What `Image.resize` does with a reducing gap: average whole blocks, then resample."""
    width, height = full
    left, top, right, bottom = region or (0, 0, width, height)
    across = max(1, int((right - left) / size[0] / _REDUCING_GAP))
    down = max(1, int((bottom - top) / size[1] / _REDUCING_GAP))
    reduced = Image.new("RGB", (math.ceil(width / across), math.ceil(height / down)))
    step = down * math.ceil(_BAND_PIXELS / width / down)
    for start in range(0, height, step):
        band = _flatten(rows(start, min(start + step, height)))
        reduced.paste(band.reduce((across, down)), (0, start // down))
    box = left / across, top / down, right / across, bottom / down
    return reduced if reduced.size == size and region is None else reduced.resize(size, Image.Resampling.BICUBIC, box)


def _flatten(image: Image.Image) -> Image.Image:
    flat = Image.new("RGB", image.size, GROUND)
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    return flat
