"""What a photo has besides its subject: its background, and all that its camera or its source leaves in it.

Each cue can be measured, and a photo can be given that of other photos.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from torch import Tensor

from partwise.evaluation import edits

SIDE = 224  # at which colours are measured
FLAT = 3.0  # the standard deviation, in grey levels, of a line of border
UNTINTED = 4.0  # grey levels
BLUR_RADII = (0.5, 1, 1.5, 2, 3, 5)  # at that side
PIECE, NEAR = 320, 0.5  # pixels to a side, and the share of a shift that may be left
USUAL_SPREAD = 0.15, 0.15, 0.15, 0.1, 0.3, 0.2, 0.6, 0.6  # of the ratios in `_texture`, among photos of one source
BLOCK, TILE = 8, 16  # pixels of a JPEG's block, and of the tiles among which the plainest are sought


class Photo:
    def __init__(self, image: Image.Image, occurrence: Tensor) -> None:
        self.image, self.occurrence = image, occurrence

    def subject(self, rim: int = 0) -> Image.Image:
        return edits.object_mask(self.occurrence, self.image.size, rim)

    @cached_property
    def pixels(self) -> np.ndarray:
        return np.asarray(self.image.resize((SIDE, SIDE), Image.Resampling.BICUBIC), np.float32)

    @cached_property
    def around(self) -> np.ndarray:
        """(SIDE, SIDE): the background, or all of a photo that has hardly any."""
        outside = ~np.asarray(edits.object_mask(self.occurrence, (SIDE, SIDE), rim=1))
        return outside if outside.mean() > 0.05 else np.ones_like(outside)


# Takes a photo, one from the other side, and how the other side's usual measure differs from this side's.
# It gives None where the change cannot be made: a photo can be blurred, but not restored.
Swap = Callable[[Photo, Photo, np.ndarray], Image.Image | None]


class Cue(NamedTuple):
    name: str
    measure: Callable[[Photo], np.ndarray]
    swap: Swap
    least: float = 0  # a smaller shift is none, however regular: it may be a trace of the subject in a plain studio
    telling: slice = slice(None)  # the measure's columns by which classes are told apart
    is_fair: Callable[[np.ndarray, np.ndarray], bool] = lambda own, rest: False  # given both sides' measures
    is_lent: bool = False  # whether the swap takes it from the donor, so that a photo can get another of its own class


def cast(photo: Photo) -> np.ndarray:
    """The tints of the darkest and lightest pixels, the strongest edges and the rim; and the level of white.

    In neutral light the first three are close to grey, whatever colours the scene has. The rim's is not.
    """
    pixels = photo.pixels
    shadows, highlights = np.quantile(pixels[::2, ::2], (0.002, 0.998), axis=(0, 1))
    steps = np.abs(np.diff(pixels, axis=0)).reshape(-1, 3)
    strength = steps.sum(axis=1)
    strongest = np.log(steps[strength >= np.quantile(strength, 0.97)] + 0.5)
    edges = 100 * np.median(strongest - strongest.mean(axis=1, keepdims=True), axis=0)
    rim = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    return np.append([levels - levels.mean() for levels in (shadows, highlights, edges, rim)], highlights.mean())


def is_the_subject_s_colour(own: np.ndarray, rest: np.ndarray) -> bool:
    """A cast lies on the surroundings too. Where those are surely alike, as in a studio, there is none."""
    rims = own[:, 9:12], rest[:, 9:12]
    error = np.sqrt(sum(rim.var(axis=0) / len(rim) for rim in rims))
    return bool((np.abs(rims[0].mean(axis=0) - rims[1].mean(axis=0)) + 2 * error).max() < UNTINTED)


def with_cast(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image:
    pixels = np.asarray(photo.image, np.float32)
    shadows, highlights, edges = shift[:9].reshape(3, 3)
    at_white = (highlights + shadows + 255 * np.expm1(edges / 100)) / 2
    cast_by = shadows + pixels / 255 * (at_white - shadows)
    # Clipping hides some of a cast, so the one that measures the same may be a stronger one.
    candidates = [_image(pixels * (1 + shift[-1] / 255) + strength * cast_by) for strength in (1, 1.5, 2)]
    return _nearest(photo, lambda each: cast(each)[:9], shift[:9], candidates)


def saturation(photo: Photo) -> np.ndarray:
    return np.log(np.quantile(np.ptp(photo.pixels[photo.around], axis=-1), [0.75]) + 4)


def with_saturation(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image:
    return ImageEnhance.Color(photo.image).enhance(min(np.exp(shift[0]), 4))


def tones(photo: Photo) -> np.ndarray:
    """Black, the middle and white. A subject's own may only widen their range, so they are the background's."""
    return np.quantile(photo.pixels[photo.around].mean(axis=-1), (0.02, 0.5, 0.98))


def with_tones(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image:
    levels = np.arange(256)
    return photo.image.point(3 * (levels + np.interp(levels, (0, 128, 255), shift)).clip(0, 255).astype(int).tolist())


def shading(photo: Photo) -> np.ndarray:
    """How the background's brightness changes towards the corners."""
    radii, brightness = _squared_radii(SIDE, SIDE)[photo.around], np.log(photo.pixels[photo.around].mean(axis=-1) + 8)
    return np.polyfit(radii[::7], brightness[::7], 1)[:1]


def with_shading(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image:
    return _image(np.asarray(photo.image) * np.exp(shift[0] * _squared_radii(*photo.image.size))[..., None])


def sharpness(photo: Photo) -> np.ndarray:
    """How much the steepest edges lose when they are blurred. That says little about how many edges there are."""
    grey = _image(photo.pixels).convert("L")
    steepest = [_steepest(each) for each in (grey, grey.filter(ImageFilter.GaussianBlur(1.5)))]
    return np.log([steepest[0] / steepest[1]])


def with_sharpness(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image | None:
    blurs = [ImageFilter.GaussianBlur(radius * max(photo.image.size) / SIDE) for radius in BLUR_RADII]
    return _nearest(photo, sharpness, shift, list(map(photo.image.filter, blurs))) if shift[0] < 0 else None


def grain(photo: Photo) -> np.ndarray:
    """The fine detail that even the plainest places have: noise, dust, a scanner's lines or a printer's dots."""
    detail = Image.fromarray(np.square(_detail(photo.image)).mean(axis=-1))
    return np.log(np.quantile(np.asarray(detail.reduce(TILE)), [0.1]) + 1)


def with_grain(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image | None:
    """The donor's own, whatever it is, without its edges."""
    if shift[0] <= 0:
        return None
    pixels, limit = np.asarray(photo.image), 2 * np.exp(grain(donor)[0] / 2)
    height, width, _ = pixels.shape
    lent = np.pad(_detail(donor.image).clip(-limit, limit), ((0, height), (0, width), (0, 0)), "wrap")
    return _image(pixels + lent[:height, :width])


def texture(photo: Photo) -> np.ndarray:
    return _texture(photo.image, np.asarray(Image.fromarray(photo.around).resize(photo.image.size)))


def with_texture(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image | None:
    """By whichever of the usual kinds of processing comes nearest on a piece of the photo, if any comes near."""
    left, top = (max(side - PIECE, 0) // (2 * BLOCK) * BLOCK for side in photo.image.size)
    piece = photo.image.crop((left, top, min(left + PIECE, photo.image.width), min(top + PIECE, photo.image.height)))
    wanted = _texture(piece) + shift
    misses = [np.linalg.norm(_texture(process(piece)) - wanted) for process in edits.PROCESSING]
    return edits.PROCESSING[np.argmin(misses)](photo.image) if min(misses) < NEAR * np.linalg.norm(shift) else None


def size(photo: Photo) -> np.ndarray:
    return np.log(photo.image.size)


def with_size(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image:
    return photo.image.resize(donor.image.size, Image.Resampling.BICUBIC)


def border(photo: Photo) -> np.ndarray:
    """Whether there are plain bars at the top and the bottom, and at both sides; and how light they are."""
    window = photo.subject().crop(_inside_bars(photo))
    is_backdrop = not photo.around.all() and np.asarray(window).mean() > 0.6  # it is plain right up to the subject
    has_bars = (np.array(_bars(photo)) > 0) & (not is_backdrop)
    return np.append(has_bars, has_bars.any() * photo.pixels[0, 0] / 255)


def with_border(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image:
    framed, window = donor.image.copy(), _inside_bars(donor)
    framed.paste(ImageOps.fit(photo.image.crop(_inside_bars(photo)), framed.crop(window).size), window)
    return framed


def background(photo: Photo) -> np.ndarray:
    """Its colour, and how busy it is."""
    colours, steps = photo.pixels[photo.around], np.abs(np.gradient(photo.pixels.mean(axis=-1))).sum(axis=0)
    tints = colours - colours.mean(axis=1, keepdims=True)
    return np.append(
        np.median(tints, axis=0) / 16, np.log([np.median(colours) + 16, np.median(steps[photo.around]) + 1])
    )


def with_background(photo: Photo, donor: Photo, shift: np.ndarray) -> Image.Image | None:
    if photo.around.all() or donor.around.all():
        return None
    return edits.on_background(photo.image, photo.subject(), edits.scenery(donor.image, donor.subject(rim=1)))


CUES = {
    "border": Cue("plain borders", border, with_border, is_lent=True),
    "colour": Cue("overall colour", cast, with_cast, 4, slice(9), is_the_subject_s_colour),
    "background": Cue("background", background, with_background, 0.3, is_lent=True),
    "sharpness": Cue("sharpness", sharpness, with_sharpness, 0.1),
    "grain": Cue("grain", grain, with_grain, 0.5),
    "texture": Cue("fine detail", texture, with_texture, 1.5),
    "saturation": Cue("strength of colour", saturation, with_saturation, 0.3),
    "tones": Cue("brightness and contrast", tones, with_tones, 12),
    "shading": Cue("shading towards the corners", shading, with_shading, 0.1),
    "size": Cue("size and shape in pixels", size, with_size, is_lent=True),
}


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def _nearest(
    photo: Photo, measure: Callable[[Photo], np.ndarray], shift: np.ndarray, candidates: list[Image.Image]
) -> Image.Image:
    wanted = measure(photo) + shift
    return min(candidates, key=lambda each: float(np.linalg.norm(measure(Photo(each, photo.occurrence)) - wanted)))


def _texture(image: Image.Image, around: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Ratios among small steps in brightness and in colour, which tell more of a photo's past than of its content.

    Colour is judged only `around` the subject, whose own colours are fair.
    """
    pixels = np.asarray(image, np.float32)
    light, colour = pixels[..., 1], pixels[..., 0] - pixels[..., 2]

    def steps(values: np.ndarray, lag: int) -> np.ndarray:
        return np.abs(values - np.roll(values, lag, axis=1))

    near, middle, far, down = (steps(*way).mean() + 0.1 for way in ((light, 1), (light, 4), (light, 16), (light.T, 1)))
    small = steps(light, 1).clip(max=20)
    blocks = (small[:, ::BLOCK].mean() + 0.1) / (small.mean() + 0.1)
    flat, levels = (small == 0).mean() + 0.1, len(np.unique(light[::2, ::2])) / (np.ptp(light) + 1)
    fringes = [(steps(colour, lag)[around].mean() + 0.1) / (steps(light, lag)[around].mean() + 0.1) for lag in (1, 4)]
    return np.log([near / middle, middle / far, near / down, blocks, flat, levels, *fringes]) / USUAL_SPREAD


def _squared_radii(width: int, height: int) -> np.ndarray:
    return np.linspace(-1, 1, height)[:, None] ** 2 + np.linspace(-1, 1, width) ** 2


def _detail(image: Image.Image) -> np.ndarray:
    return np.asarray(image, np.float32) - np.asarray(image.filter(ImageFilter.BoxBlur(3)))


def _steepest(grey: Image.Image) -> float:
    levels = np.asarray(grey, np.float32)
    return float(np.quantile(np.hypot(np.diff(levels, axis=0)[:, 1:], np.diff(levels, axis=1)[1:]), 0.995)) + 1


def _bars(photo: Photo) -> list[float]:
    """The height and the width of the bars on opposite sides, as shares of the photo. A plain sky is on one alone."""
    widths = []
    for axis in (1, 0):
        is_picture = photo.pixels.std(axis=axis).max(axis=-1) > FLAT
        widths.append(min(is_picture.argmax(), is_picture[::-1].argmax()) / SIDE)
    return widths


def _inside_bars(photo: Photo) -> tuple[int, int, int, int]:
    width, height = photo.image.size
    top, left = (
        math.ceil(share * side) + (share > 0) for share, side in zip(_bars(photo), (height, width), strict=True)
    )
    return left, top, width - left, height - top
