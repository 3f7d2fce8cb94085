"""The model folder: card.json, weights.safetensors and report.json. It holds only what was trained."""

import hashlib
from pathlib import Path

import safetensors.torch
from torch import Tensor, nn

from partwise.checkpoint.card import Card, CheckpointError
from partwise.model.eyes import Eyes
from partwise.model.familiarity import Familiarity
from partwise.model.head import Head
from partwise.recipes.schema import Recipe

WEIGHTS = "weights.safetensors"


class Network(nn.Module):
    """Everything with weights."""

    def __init__(self, recipe: Recipe, classes: int) -> None:
        super().__init__()
        self.eyes = Eyes(recipe)
        additive = recipe.gate.mixing == "logits"
        self.head = Head(recipe.partition.concepts, self.eyes.feature_width, classes, additive)
        self.familiarity = Familiarity(self.eyes.backbone.width, classes)

    def trained_weights(self) -> dict[str, Tensor]:
        """All but a frozen backbone. A trained one is stored in float16, to halve the file."""
        stored = {}
        for name, value in self.state_dict().items():
            if name.startswith("eyes.backbone.") and self.eyes.recipe.partition.seeded:
                continue
            heavy = name.startswith(("eyes.backbone.", "eyes.tuned.")) and value.ndim > 1
            stored[name] = (value.half() if heavy else value).contiguous()
        return stored


def read_network(folder: Path, card: Card) -> Network:
    try:
        contents = (folder / WEIGHTS).read_bytes()
    except FileNotFoundError as error:
        raise CheckpointError(f"{folder} is not a whole Partwise model: it has no {WEIGHTS}.") from error
    if hashlib.sha256(contents).hexdigest() != card.weights_sha256:
        raise CheckpointError(f"{folder / WEIGHTS} is damaged or cut short: it does not match its card's hash.")
    network, weights = Network(card.recipe, len(card.classes)), safetensors.torch.load(contents)
    expected = {name: value.shape for name, value in network.trained_weights().items()}
    if expected != {name: value.shape for name, value in weights.items()}:
        raise CheckpointError(f"{folder} is damaged: the weights do not fit the recipe in its card.")
    network.load_state_dict(weights, strict=False)
    return network.requires_grad_(False)
