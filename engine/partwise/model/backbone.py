"""Fetching a pretrained backbone, and feeding it."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from partwise.errors import PartwiseError
from partwise.model.resnet import ResNet
from partwise.model.vit import VisionTransformer, from_published
from partwise.recipes.schema import BackboneSettings

Backbone = VisionTransformer | ResNet

WEIGHTS = "model.safetensors"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def fetch(settings: BackboneSettings) -> Path:
    """The weights' file: in a local folder, in Hugging Face's cache, or downloaded now."""
    if (local := Path(settings.name) / WEIGHTS).is_file():
        return local
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(settings.name, WEIGHTS, revision=settings.revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hub.hf_hub_download(settings.name, WEIGHTS, revision=settings.revision))
    except Exception as error:  # the hub raises its own errors, its HTTP client's and the disk's
        raise PartwiseError(
            f"The backbone {settings.name} could not be downloaded ({type(error).__name__}). Connect to "
            f"huggingface.co once, or run `hf download {settings.name} {WEIGHTS} --revision "
            f"{settings.revision}` on another machine and copy its ~/.cache/huggingface here."
        ) from error


def pinned(settings: BackboneSettings) -> BackboneSettings:
    """The same backbone, named so that it is found again: by its commit, or by its folder's whole path."""
    folder = fetch(settings).parent
    if folder == Path(settings.name):
        return settings.model_copy(update={"name": str(folder.resolve())})
    return settings.model_copy(update={"revision": folder.name})


def load_backbone(settings: BackboneSettings, depth: int | None = None) -> Backbone:
    path = fetch(settings)
    try:
        weights = load_file(path)
        backbone = ResNet(weights) if "conv1.weight" in weights else from_published(weights, depth)
    except SafetensorError as error:
        raise PartwiseError(f"The backbone's file is damaged. Delete {path} and try again.") from error
    except (KeyError, RuntimeError) as error:
        raise PartwiseError(f"{settings.name} is neither a DINOv2 nor a torchvision ResNet.") from error
    return backbone.eval()


def to_tensor(image: Image.Image, width: int, height: int, box: tuple[float, ...] = (0, 0, 1, 1)) -> Tensor:
    """(3, height, width) in 0..1. `box` is left, top, right and bottom, as shares of the image."""
    left, top, right, bottom = box
    region = (left * image.width, top * image.height, right * image.width, bottom * image.height)
    resized = image.resize((width, height), Image.Resampling.BICUBIC, box=region)
    return torch.from_numpy(np.array(resized)).permute(2, 0, 1).contiguous().float().div_(255)


def normalise(pixels: Tensor) -> Tensor:
    mean, std = pixels.new_tensor([IMAGENET_MEAN, IMAGENET_STD])[..., None, None]
    return (pixels - mean) / std
