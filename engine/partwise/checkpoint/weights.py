"""weights.safetensors, which holds only what was trained."""

from pathlib import Path

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.checkpoint.card import VERSION, Card, CheckpointError
from partwise.checkpoint.folder import weights_file
from partwise.checkpoint.network import Network, untuned_backbone
from partwise.checkpoint.upgrade import upgrade_weights
from partwise.model.tree_layer import TreeLayer

_PARTITIONER, _ENCODER = "partitioner.backbone.", "encoder.backbone."
_OPTIONAL = ("partitioner.partition.marks", "head.experts.nuisance")  # only a mended model has these
LEVELS = 7  # on each side of zero
GROUP = 128  # numbers that share a step


def stored_weights(network: Network) -> dict[str, Tensor]:
    """A tuned transformer's matrices are stored as their rounded change, and other backbones' in float16."""
    pretrained, stored = _pretrained(network), {"version": torch.tensor(VERSION)}
    for name, value in _trained(network).items():
        if not name.startswith((_PARTITIONER, _ENCODER)) or value.ndim < 2:
            stored[name] = value.contiguous()
        elif name in pretrained:
            stored[f"{name}.codes"], stored[f"{name}.steps"] = round_change(value - pretrained[name])
        else:
            stored[name] = value.half().contiguous()
    return stored


def load_weights(network: Network, stored: dict[str, Tensor]) -> None:
    """Raises KeyError or RuntimeError if they do not fit the network."""
    weights = {name: value for name, value in stored.items() if name != "version"}
    for name, start in _pretrained(network).items():
        if f"{name}.codes" in weights:
            weights[name] = start + restore_change(
                weights.pop(f"{name}.codes"), weights.pop(f"{name}.steps"), start.shape
            )
    head = network.head
    head.subset_log_temperatures = head.tree_layer = None
    if "head.tree_layer.weight" in weights:
        concepts, classes = head.experts.bias.shape
        head.subset_log_temperatures = torch.zeros(2**concepts)
        head.tree_layer = TreeLayer(torch.zeros(classes - 1, 2, classes, dtype=torch.bool))
    for name in _OPTIONAL:
        module, _, buffer = name.rpartition(".")
        setattr(network.get_submodule(module), buffer, weights[name].clone() if name in weights else None)
    if odd := weights.keys() ^ _trained(network).keys():
        raise KeyError(min(odd))
    network.load_state_dict(weights, strict=False)


def round_as_stored(network: Network) -> None:
    """So that whatever is measured or trained from here on starts from the weights that are saved."""
    load_weights(network, stored_weights(network))


def read_weights(folder: Path, card: Card) -> dict[str, Tensor]:
    return upgrade_weights(safetensors.torch.load(weights_file(folder, card)))


def read_network(folder: Path, card: Card) -> Network:
    stored, network = read_weights(folder, card), Network(card.recipe, len(card.classes))
    try:
        load_weights(network, stored)
    except (KeyError, RuntimeError) as error:
        raise CheckpointError(f"{folder} is damaged: the weights do not fit the recipe in its card.") from error
    return network.requires_grad_(False)


def _trained(network: Network) -> dict[str, Tensor]:
    is_frozen = {_PARTITIONER: network.recipe.partition.seeded, _ENCODER: not network.recipe.tuned}
    frozen = tuple(prefix for prefix, applies in is_frozen.items() if applies)
    if schedules := network.recipe.partition_tuning:
        backbone, first = network.partitioner.backbone, min(schedule.frozen_blocks for schedule in schedules)
        frozen += tuple(_PARTITIONER + name for name in backbone.state_dict() if max(backbone.level(name), 0) < first)
    return {name: value.cpu() for name, value in network.state_dict().items() if not name.startswith(frozen)}


def _pretrained(network: Network) -> dict[str, Tensor]:
    """The weights that a tuned transformer started from."""
    recipe = network.recipe
    if recipe.partition_tuning:
        return untuned_backbone(recipe).state_dict(prefix=_PARTITIONER)
    is_tuned_transformer = recipe.tuned and recipe.expert_kind == "isolated"
    return untuned_backbone(recipe).state_dict(prefix=_ENCODER) if is_tuned_transformer else {}


def round_change(change: Tensor) -> tuple[Tensor, Tensor]:
    """In 4 bits a number: the codes (groups, GROUP / 2), two to a byte, and each group's step (groups, 1)."""
    groups = F.pad(change.flatten(), (0, -change.numel() % GROUP)).view(-1, GROUP)
    steps = groups.abs().amax(dim=1, keepdim=True) / LEVELS
    codes = ((groups / steps.clamp(min=1e-30)).round() + LEVELS).to(torch.uint8)
    return codes[:, ::2] << 4 | codes[:, 1::2], steps


def restore_change(codes: Tensor, steps: Tensor, shape: torch.Size) -> Tensor:
    levels = torch.stack([codes >> 4, codes & 15], dim=-1).flatten(1).float() - LEVELS
    return (levels * steps).flatten()[: shape.numel()].view(shape)
