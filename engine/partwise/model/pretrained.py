"""Fetching a pretrained backbone."""

import errno
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from partwise.errors import PartwiseError
from partwise.model.backbone import Backbone
from partwise.model.resnet import ResNet
from partwise.model.vit import VisionTransformer
from partwise.recipes.schema import BackboneSettings, TeacherSettings

Named = TypeVar("Named", BackboneSettings, TeacherSettings)

WEIGHTS = "model.safetensors"


def fetch(settings: Named) -> Path:
    """The weights' file: in a local folder, in Hugging Face's cache, or downloaded now."""
    if (local := Path(settings.name) / WEIGHTS).is_file():
        return local
    if (folder := Path(settings.name)).is_dir():
        raise PartwiseError(f"The backbone's folder {folder} has no {WEIGHTS}. Other kinds of weights are not read.")
    import huggingface_hub as hub
    from huggingface_hub import errors

    name, revision = settings.name, settings.revision
    try:
        cached = hub.try_to_load_from_cache(name, WEIGHTS, revision=revision)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(name, WEIGHTS, revision=revision))
    except errors.HFValidationError as error:  # a path, then
        raise PartwiseError(f"The backbone's folder {name} does not exist.") from error
    except errors.GatedRepoError as error:
        raise PartwiseError(f"The backbone {name} is gated. Accept its terms, and run `hf auth login`.") from error
    except errors.RepositoryNotFoundError as error:
        raise PartwiseError(f"The backbone {name} is neither a folder nor a public model on huggingface.co.") from error
    except errors.RevisionNotFoundError as error:
        raise PartwiseError(f"The backbone {name} has no revision {revision}.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise PartwiseError(f"The backbone {name} has no {WEIGHTS}. Other kinds of weights are not read.") from error
    except Exception as error:  # the hub's other errors, its HTTP client's and the disk's
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            place = hub.constants.HF_HUB_CACHE
            raise PartwiseError(f"The backbone {name} cannot be saved in {place}: {error.strerror}.") from error
        raise PartwiseError(
            f"The backbone {name} is not a folder here, and could not be downloaded ({type(error).__name__}). Connect "
            f"to huggingface.co once, or run `hf download {name} {WEIGHTS} --revision {revision}` on another machine "
            "and copy its ~/.cache/huggingface here."
        ) from error


def pinned(settings: Named) -> Named:
    """The same backbone, named so that it is found again: by its commit, or by its folder's whole path."""
    folder = fetch(settings).parent
    if folder == Path(settings.name):
        return settings.model_copy(update={"name": str(folder.resolve())})
    return settings.model_copy(update={"revision": folder.name})


def load_backbone(settings: Named, depth: int | None = None) -> Backbone:
    path = fetch(settings)
    try:
        weights = load_file(path)
        if "embeddings.register_tokens" in weights:
            raise PartwiseError(f"{settings.name} has register tokens, which Partwise cannot use. Take a plain DINOv2.")
        backbone = ResNet(weights) if "conv1.weight" in weights else from_published(weights, depth)
    except SafetensorError as error:
        raise PartwiseError(f"The backbone's file is damaged. Delete {path} and try again.") from error
    except (KeyError, RuntimeError) as error:
        raise PartwiseError(f"{settings.name} is neither a DINOv2 nor a torchvision ResNet.") from error
    return backbone.eval()


def from_published(weights: Mapping[str, Tensor], depth: int | None = None) -> VisionTransformer:
    """Build the first `depth` blocks from weights named as Hugging Face's `Dinov2Model` names them."""
    positions = weights["embeddings.position_embeddings"][0]
    side, width = round((len(positions) - 1) ** 0.5), positions.shape[1]
    published = sum(name.endswith("norm1.weight") for name in weights)
    depth = min(depth or published, published)
    state = {
        "patches.weight": weights["embeddings.patch_embeddings.projection.weight"].flatten(1),
        "patches.bias": weights["embeddings.patch_embeddings.projection.bias"],
        "class_token": weights["embeddings.cls_token"].flatten() + positions[0],
        "positions": positions[1:].T.reshape(1, width, side, side),
        "norm.weight": weights["layernorm.weight"],
        "norm.bias": weights["layernorm.bias"],
    }
    renamed = {
        "norm1": ["norm1"],
        "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
        "proj": ["attention.output.dense"],
        "norm2": ["norm2"],
        "mlp.fc1": ["mlp.fc1"],
        "mlp.fc2": ["mlp.fc2"],
    }
    for index in range(depth):
        ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
        for name, sources in renamed.items():
            for kind in ("weight", "bias"):
                state[f"{ours}.{name}.{kind}"] = torch.cat([weights[f"{theirs}.{s}.{kind}"] for s in sources])
        for n in (1, 2):
            state[f"{ours}.scale{n}"] = weights[f"{theirs}.layer_scale{n}.lambda1"]
    with torch.device("meta"):
        network = VisionTransformer(width, depth, side, truncated=depth < published)
    # One view of the mapped file would keep all of it in memory, beside the copies.
    network.load_state_dict({name: value.clone() for name, value in state.items()}, assign=True)
    return network
