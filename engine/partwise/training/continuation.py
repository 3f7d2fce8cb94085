"""Going on from a model that was trained earlier, instead of from the pretrained backbone."""

from pathlib import Path
from typing import Any

from partwise.checkpoint.card import Card, read_card
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import load_weights, read_weights
from partwise.data import Dataset
from partwise.errors import PartwiseError
from partwise.recipes.schema import Recipe, TuningSettings
from partwise.training.concepts import Concepts

# What a model's weights mean depends on these.
_FIXED: dict[str, Any] = {
    "backbone": True,
    "partition": {"concepts", "background", "seeded", "blur", "position_directions"},
    "experts": {"isolated", "layers"},
    "tuning": {"network", "depth"},
}


def continue_from(folder: Path, recipe: Recipe, dataset: Dataset) -> tuple[Concepts, Card]:
    """A network with that model's weights, and its card. Its stretches must be the first ones of the recipe."""
    card = read_card(folder)
    if recipe.partition.background == "auto":
        found = card.recipe.partition
        recipe = recipe.with_partition(background=found.background, one_object=found.one_object)
    if not (card.recipe.tuned and recipe.tuned):
        raise PartwiseError("Only a tuned model can be continued, and only with a recipe that tunes.")
    if card.classes != dataset.classes:
        raise PartwiseError(f"{folder} knows other classes than this data set has.")
    if key := _first_difference(card.recipe, recipe):
        raise PartwiseError(f"{folder} cannot be continued with this recipe, which has another {key}.")
    done = _stretches(card.recipe)
    if _stretches(recipe)[: len(done)] != done:
        raise PartwiseError(
            f"The recipe does not begin with the tuning that {folder} has had. Keep [tuning] and its stretches as they "
            "are in that model's card.json, and add stretches after them. If you change experts.size, give the old "
            "size as `sizes` in each stretch that had none."
        )
    load_weights(network := Network(recipe, len(dataset.classes)), read_weights(folder, card))
    network.head.subset_log_temperatures = network.head.tree_layer = None  # they are fitted anew after tuning
    return Concepts(network, {}, kept_from=card.weights_sha256), card


def _stretches(recipe: Recipe) -> list[TuningSettings]:
    """Each with the sizes that it runs at, which experts.size decides where it gives none."""
    sized = {"sizes": (recipe.experts.size,)}
    return [stretch if stretch.sizes else stretch.model_copy(update=sized) for stretch in recipe.tuning.schedules()]


def _first_difference(earlier: Recipe, later: Recipe) -> str | None:
    before, after = (recipe.model_dump(include=_FIXED) for recipe in (earlier, later))
    changed = (f"{name}.{key}" for name, keys in before.items() for key in keys if keys[key] != after[name][key])
    return next(changed, None)
