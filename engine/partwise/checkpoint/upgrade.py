"""Cards and weights of earlier versions, rewritten to mean the same today. One step for each version."""

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from partwise.recipes.loader import upgrade_recipe

if TYPE_CHECKING:
    from torch import Tensor


class Predecessor(NamedTuple):
    """A model that was released under the same name, with the same concepts in the same order."""

    weights_sha256: str
    lacked: tuple[str, ...] = ()  # concepts that were added since


PREDECESSORS = {  # newest first
    "birds": (Predecessor("a9f1de1c22438be1f51bd761e73dc7ba9f24e3645b1054f299068e64bd3719b9", lacked=("bill",)),),
    "faces": (Predecessor("7d8a07acef8e0d5d054d3a0ccb3394eac67963524754d3fc86afb56f32c02bbe"),),
}

# By the hash of a shipped model's weights: released ones with the same concepts, tree and verdicts, newest first.
_SAME_VERDICTS = {
    "88da4828e757ea153dd438de48f6a6691d5453d0015ea67868f8709bafd816d6": (  # birds
        "f4ba6fcb6856c16ff7a2fbf70a53a83154c394219939acf52497284c5068f040",
    ),
    "a32bb78fe25de0ec6230d8fffcedf0232caaf1c611da3039fc2b9eb18bf23ad6": (  # faces
        "73f38cd93ca517846a197ff17f28e69b8fd928f5d0740d4353c9702e0bd28281",
    ),
}

_RENAMED_IN_VERSION_2 = {
    r"^eyes\.tuned\.": "encoder.backbone.",
    r"^eyes\.": "partitioner.",
    r"backbone\.stages\.": "backbone.blocks.",
    r"(blocks\.\d+)\.out\.": r"\1.proj.",
    r"(blocks\.\d+)\.(fc\d)\.": r"\1.mlp.\2.",
}


def equivalent_hashes(weights_sha256: str) -> tuple[str, ...]:
    """That hash, and then the earlier ones whose names, tables and audits hold for these weights too."""
    return weights_sha256, *_SAME_VERDICTS.get(weights_sha256, ())


def upgrade_card(card: dict[str, Any]) -> dict[str, Any]:
    """Its recipe has changed since version 1, and what else was added has a default."""
    if card["version"] in (1, 2, 3):
        card = card | {"version": 4}
    return card | {"recipe": upgrade_recipe(card["recipe"])} if isinstance(card.get("recipe"), dict) else card


def upgrade_weights(weights: "dict[str, Tensor]") -> "dict[str, Tensor]":
    """Version 1 did not hold its version, had other names, saw every concept, and warned by one distance alone."""
    if "version" not in weights:
        for pattern, replacement in _RENAMED_IN_VERSION_2.items():
            weights = {re.sub(pattern, replacement, name): value for name, value in weights.items()}
        weights["partitioner.usual_peak"] = 0 * weights["head.gate.scores.bias"]
        weights["familiarity.relative_threshold"] = weights["head.log_temperature"] + math.inf
    return weights
