"""From an image to the tensor that a backbone takes."""

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from partwise.recipes.schema import Preparation

Shares = tuple[float, float, float, float]  # a box's left, top, right and bottom, as shares of an image

WHOLE: Shares = (0.0, 0.0, 1.0, 1.0)
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def prepare(image: Image.Image, preparation: Preparation) -> Image.Image:
    """RGB to RGB. Photos and data sets both pass through here, so that a model meets the tones that it learnt."""
    if preparation.grey:
        image = image.convert("L").convert("RGB")
    if preparation.size:
        image = image.resize((preparation.size, preparation.size), Image.Resampling.LANCZOS)
    return ImageOps.equalize(image) if preparation.equalise is True else image


def crop(image: Image.Image, width: int, height: int, box: Shares = WHOLE) -> Tensor:
    """The box, resized: (3, height, width) in 0..1."""
    left, top, right, bottom = box
    region = (left * image.width, top * image.height, right * image.width, bottom * image.height)
    resized = image.resize((width, height), Image.Resampling.BICUBIC, box=region)
    return torch.from_numpy(np.array(resized)).permute(2, 0, 1).contiguous().float().div_(255)


def as_images(pixels: Tensor) -> list[Image.Image]:
    """From (batch, 3, height, width) in 0..1."""
    return [Image.fromarray(each) for each in pixels.mul(255).round().byte().permute(0, 2, 3, 1).cpu().numpy()]


def normalise(pixels: Tensor) -> Tensor:
    mean, std = pixels.new_tensor([IMAGENET_MEAN, IMAGENET_STD])[..., None, None]
    return (pixels - mean) / std


def as_bytes(normalised: Tensor) -> bytes:
    """The 8-bit pixels that these came from, whatever rounding they have met since."""
    mean, std = normalised.new_tensor([IMAGENET_MEAN, IMAGENET_STD])[..., None, None] * 255
    return torch.addcmul(mean + 0.5, normalised, std).byte().cpu().numpy().tobytes()
