"""What a photo has besides its subject: colour cast, sharpness, size and border. Each can be measured, and swapped."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

SIDE = 224  # at which pixels are measured
FLAT = 3.0  # the standard deviation, in grey levels, of a line of border
UNTINTED = 4.0  # grey levels
BLUR_RADII = (0.5, 1, 1.5, 2, 3, 5)  # at that side

# Takes a photo, one from the other side, and how the other side's usual measure differs from this side's.
# It gives None where the change cannot be made.
Swap = Callable[[Image.Image, Image.Image, np.ndarray], Image.Image | None]


class Cue(NamedTuple):
    measure: Callable[[Image.Image], np.ndarray]
    swap: Swap
    telling: slice = slice(None)  # the measure's columns by which classes are told apart
    is_fair: Callable[[np.ndarray, np.ndarray], bool] = lambda own, rest: False  # given both sides' measures


def cast(photo: Image.Image) -> np.ndarray:
    """Whether there is any colour, and the tints of the darkest and lightest pixels, the strongest edges and the rim.

    In neutral light the first three tints are close to grey, whatever colours the scene has. The rim's is not.
    """
    pixels = _pixels(photo)
    shadows, highlights = np.quantile(pixels[::2, ::2], (0.002, 0.998), axis=(0, 1))
    steps = np.abs(np.diff(pixels, axis=0)).reshape(-1, 3)
    strength = steps.sum(axis=1)
    strongest = np.log(steps[strength >= np.quantile(strength, 0.9)] + 0.5)
    edges = 100 * np.median(strongest - strongest.mean(axis=1, keepdims=True), axis=0)
    rim = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    tints = [levels - levels.mean() for levels in (shadows, highlights, edges, rim)]
    return np.concatenate([[np.ptp(pixels, axis=-1).mean() > 1], *tints])


def is_the_subject_s_colour(own: np.ndarray, rest: np.ndarray) -> bool:
    """A cast lies on the surroundings too. Where those are surely alike, as in a studio, there is none."""
    rims = own[:, -3:], rest[:, -3:]
    error = np.sqrt(sum(rim.var(axis=0) / len(rim) for rim in rims))
    return bool((np.abs(rims[0].mean(axis=0) - rims[1].mean(axis=0)) + 2 * error).max() < UNTINTED)


def with_cast(photo: Image.Image, donor: Image.Image, shift: np.ndarray) -> Image.Image:
    pixels = np.asarray(photo, np.float32)
    shadows, highlights, edges = shift[1:10].reshape(3, 3)
    at_white = (highlights + shadows + 255 * np.expm1(edges / 100)) / 2  # highlights may be clipped, and edges are not
    tinted = pixels + shadows + pixels / 255 * (at_white - shadows)
    return ImageEnhance.Color(Image.fromarray(tinted.clip(0, 255).astype(np.uint8))).enhance(min(1 + shift[0], 1))


def sharpness(photo: Image.Image) -> np.ndarray:
    """How much the steepest edges lose when they are blurred. That says little about how many edges there are."""
    grey = _small(photo).convert("L")
    steepest = [_steepest(each) for each in (grey, grey.filter(ImageFilter.GaussianBlur(1.5)))]
    return np.log([steepest[0] / steepest[1]])


def with_sharpness(photo: Image.Image, donor: Image.Image, shift: np.ndarray) -> Image.Image | None:
    """A photo can only be blurred."""
    if shift[0] >= 0:
        return None
    wanted = sharpness(photo) + shift
    blurred = (photo.filter(ImageFilter.GaussianBlur(radius * max(photo.size) / SIDE)) for radius in BLUR_RADII)
    return min(blurred, key=lambda each: abs(sharpness(each) - wanted)[0])


def size(photo: Image.Image) -> np.ndarray:
    return np.log(photo.size)


def with_size(photo: Image.Image, donor: Image.Image, shift: np.ndarray) -> Image.Image:
    return photo.resize(donor.size, Image.Resampling.BICUBIC)


def border(photo: Image.Image) -> np.ndarray:
    """Whether there are plain bars at the top and the bottom, and at both sides; and how light they are."""
    barred = np.array(_bars(photo)) > 0
    return np.append(barred, barred.any() * _pixels(photo)[0, 0] / 255)


def with_border(photo: Image.Image, donor: Image.Image, shift: np.ndarray) -> Image.Image:
    framed, window = donor.copy(), _inside_bars(donor)
    framed.paste(ImageOps.fit(photo.crop(_inside_bars(photo)), donor.crop(window).size), window)
    return framed


CUES = {
    "colour": Cue(cast, with_cast, slice(-3), is_the_subject_s_colour),
    "sharpness": Cue(sharpness, with_sharpness),
    "size": Cue(size, with_size),
    "border": Cue(border, with_border),
}


def _small(photo: Image.Image) -> Image.Image:
    return photo.resize((SIDE, SIDE), Image.Resampling.BICUBIC)


def _pixels(photo: Image.Image) -> np.ndarray:
    return np.asarray(_small(photo), np.float32)


def _steepest(grey: Image.Image) -> float:
    levels = np.asarray(grey, np.float32)
    return float(np.quantile(np.hypot(np.diff(levels, axis=0)[:, 1:], np.diff(levels, axis=1)[1:]), 0.995)) + 1


def _bars(photo: Image.Image) -> list[float]:
    """The height and the width of the bars on opposite sides, as shares of the photo. A plain sky is on one alone."""
    pixels, widths = _pixels(photo), []
    for axis in (1, 0):
        is_picture = pixels.std(axis=axis).max(axis=-1) > FLAT
        widths.append(min(is_picture.argmax(), is_picture[::-1].argmax()) / SIDE)
    return widths


def _inside_bars(photo: Image.Image) -> tuple[int, int, int, int]:
    top, left = (int(share * side) for share, side in zip(_bars(photo), photo.size[::-1], strict=True))
    return left, top, photo.width - left, photo.height - top
