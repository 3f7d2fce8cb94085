"""The changes that the check for shortcuts makes to an image."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
import torch.nn.functional as F
from PIL import Image, ImageChops, ImageFilter, ImageOps
from torch import Tensor

GREY = (117, 117, 117)  # near ImageNet's mean, and neutral, so that a grey image stays grey
SHIFT = 0.03  # of each side
INPAINTING_SIDE = 128
GAP = 2  # tokens: a hole in the foreground that is twice as wide is closed, as one that an ignored mark leaves


def object_mask(occurrence: Tensor, size: tuple[int, int], rim: int = 0) -> Image.Image:
    """Where the foreground is, with `rim` more tokens all round. occurrence: (concepts + 1, rows, columns)."""
    grown = F.max_pool2d(F.pad(1 - occurrence[-1:].float(), (2 * GAP,) * 4), 2 * GAP + 1, stride=1)
    closed = -F.max_pool2d(-grown, 2 * GAP + 1, stride=1)
    foreground = F.max_pool2d(closed, 2 * rim + 1, stride=1, padding=rim)[0]
    smooth = Image.fromarray(foreground.numpy()).resize(size, Image.Resampling.BILINEAR)
    return Image.fromarray(np.asarray(smooth) > 0.5)


def scenery(image: Image.Image, mask: Image.Image) -> Image.Image:
    """The image without its object: the hole is filled from its edges, by Telea's method."""
    import cv2

    small = ImageOps.contain(image, (INPAINTING_SIDE, INPAINTING_SIDE))
    hole = np.asarray(mask.convert("L").resize(small.size, Image.Resampling.BOX)) > 0
    blanked = np.where(hole[..., None], np.array(GREY, np.uint8), np.asarray(small))
    filled = cv2.inpaint(blanked, hole.astype(np.uint8), 3, cv2.INPAINT_TELEA)
    return Image.composite(Image.fromarray(filled).resize(image.size, Image.Resampling.BICUBIC), image, mask)


def on_background(image: Image.Image, mask: Image.Image, background: Image.Image) -> Image.Image:
    return Image.composite(image, background.resize(image.size, Image.Resampling.BICUBIC), mask)


def saved_as_jpeg(image: Image.Image, quality: int = 75) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file).convert("RGB")


def shifted(image: Image.Image) -> Image.Image:
    """Right and down. The edge repeats."""
    across, down = (max(round(SHIFT * side), 1) for side in image.size)
    padded = np.pad(np.asarray(image), ((down, 0), (across, 0), (0, 0)), mode="edge")
    return Image.fromarray(padded[: image.height, : image.width])


def enlarged(image: Image.Image, times: int, resampling: Image.Resampling) -> Image.Image:
    """As if from a smaller copy."""
    return image.resize([max(side // times, 1) for side in image.size]).resize(image.size, resampling)


def sharpened(image: Image.Image, radius: int, percent: int) -> Image.Image:
    return image.filter(ImageFilter.UnsharpMask(radius, percent, threshold=0))


def denoised(image: Image.Image, size: int) -> Image.Image:
    import cv2

    return Image.fromarray(cv2.medianBlur(np.asarray(image), size))


def fringed(image: Image.Image, pixels: int) -> Image.Image:
    """As by a cheap lens."""
    red, green, blue = image.split()
    return Image.merge("RGB", (ImageChops.offset(red, pixels, 0), green, ImageChops.offset(blue, -pixels, 0)))


_NEAREST, _BICUBIC = Image.Resampling.NEAREST, Image.Resampling.BICUBIC
PROCESSING: list[Callable[[Image.Image], Image.Image]] = [
    *(partial(saved_as_jpeg, quality=quality) for quality in (4, 7, 10, 15, 25, 45)),
    *(partial(enlarged, times=times, resampling=way) for times in (2, 3, 4, 5, 6, 8) for way in (_NEAREST, _BICUBIC)),
    *(partial(sharpened, radius=radius, percent=percent) for radius in (1, 3) for percent in (150, 300)),
    *(partial(ImageOps.posterize, bits=bits) for bits in (2, 3, 4)),
    *(partial(fringed, pixels=pixels) for pixels in (-3, -1, 1, 3)),
    *(partial(denoised, size=size) for size in (3, 5, 9)),
]
HARMLESS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "a flip": ImageOps.mirror,
    "a JPEG save": saved_as_jpeg,
    "a small shift": shifted,
}
