"""FER-2013's kind of picture: making one, and recognising one that is given."""

import math

import numpy as np
from PIL import Image

from partwise.faces.geometry import cut, overlap
from partwise.images import Box, PhotoError

FACE_SIDE = 48


def face_crop(image: Image.Image, box: Box, equalise: bool = True) -> Image.Image:
    """The box as FER-2013 would store it: 48 × 48 and grey, in RGB mode. A FER image stays as it is.

    Face models of version 1 learnt from equalised histograms, hence the default.
    """
    check_inside(image, box)
    return finish(cut(image, Box(*box), FACE_SIDE), equalise and not is_fer_image(image))


def check_inside(image: Image.Image, box: Box) -> None:
    left, top, right, bottom = box
    inside = min(right, image.width) - max(left, 0), min(bottom, image.height) - max(top, 0)
    if not all(map(math.isfinite, box)) or min(inside) < 1:
        raise PhotoError("The crop is empty, or lies outside the photo.")


def finish(grey: Image.Image, equalise: bool) -> Image.Image:
    import cv2

    return (Image.fromarray(cv2.equalizeHist(np.asarray(grey))) if equalise else grey).convert("RGB")


def is_tight_crop(image: Image.Image, frames: list[Box]) -> bool:
    """A squarish image that one face fills; or an enlarged FER image, in which none need be detected."""
    if max(image.size) > 1.15 * min(image.size):
        return False
    filled = overlap(frames[0], Box(0, 0, *image.size)) if frames else 0.0
    if filled >= 0.6:
        return True
    if 0 < filled < 0.15:  # a small face in a plain frame has little fine detail either
        return False
    return image.width == image.height and _is_grey(image) and _is_enlarged_thumbnail(image.convert("L"))


def is_fer_image(image: Image.Image) -> bool:
    return image.size == (FACE_SIDE, FACE_SIDE) and _is_grey(image)


def _is_grey(image: Image.Image) -> bool:
    colours = np.asarray(image.convert("RGB").resize((FACE_SIDE, FACE_SIDE), Image.Resampling.NEAREST))
    return bool(np.ptp(colours, axis=-1).max() <= 4)


def _is_enlarged_thumbnail(grey: Image.Image) -> bool:
    """Whether the image has much detail at 48 pixels across, and next to none that is finer."""

    def lost(side: int, resample: Image.Resampling) -> float:
        restored = grey.resize((side, side), resample).resize(grey.size, resample)
        return float(np.abs(np.asarray(restored, np.float32) - np.asarray(grey)).mean())

    fine = min(lost(FACE_SIDE, Image.Resampling.LANCZOS), lost(FACE_SIDE, Image.Resampling.NEAREST))
    coarse = lost(FACE_SIDE // 4, Image.Resampling.LANCZOS)
    return coarse > 4 and fine < 0.24 * coarse
