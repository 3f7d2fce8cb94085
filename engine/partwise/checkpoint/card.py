"""The model card: all about a checkpoint that is not a weight. Reading one needs no torch."""

import json
import os
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from partwise.checkpoint.upgrade import upgrade_card
from partwise.disk.folders import shipped_models
from partwise.errors import PartwiseError
from partwise.recipes.schema import Recipe

VERSION = 4
CARD = "card.json"

Record = TypeVar("Record", bound=BaseModel)


class CheckpointError(PartwiseError):
    """A model folder is missing, damaged or from a newer version."""


class Card(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[4] = 4
    title: str
    dataset: Literal["cub", "fer", "folders"]
    classes: tuple[str, ...]  # the data set's own names
    labels: tuple[str, ...]  # the same, readable
    concepts: tuple[str, ...]
    concept_naming: str  # where the concepts' names came from
    merges: tuple[tuple[int, int], ...]  # the hierarchy: the children of each fork, from the leaves up
    nodes: tuple[str, ...]  # the name of each fork
    node_naming: str = "made from the names of the classes"
    learnt_from_colour: bool | None = None  # None: the card is from before this was recorded
    concepts_from: str | None = None  # the weights_sha256 of an earlier model whose concepts were kept
    wrapped: bool = False  # someone else's classifier, which is only asked: it has no experts, gate or weights here
    weights_sha256: str
    recipe: Recipe

    @property
    def expects_colour(self) -> bool:
        """Whether a grey photo is odd to this model. Earlier cards do not say, but CUB is in colour."""
        learnt = self.dataset == "cub" if self.learnt_from_colour is None else self.learnt_from_colour
        return learnt and not self.recipe.preparation.grey


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder of a built-in model, or the folder given."""
    shipped = shipped_models()
    if isinstance(name, str) and name.lower() in shipped and not (Path(name) / CARD).is_file():
        return shipped[name.lower()]
    if not Path(name).is_dir():
        raise CheckpointError(f"There is no model {str(name)!r}: give {', '.join(shipped)} or a model's folder.")
    return Path(name)


def read_card(folder: Path) -> Card:
    card = validated(Card, upgrade_card(read_versioned(folder / CARD, VERSION)), folder / CARD)
    leaves = len(card.classes)
    children = sorted(child for pair in card.merges for child in pair)
    is_tree = children == list(range(2 * leaves - 2)) and all(max(p) < leaves + i for i, p in enumerate(card.merges))
    named = len(card.labels) == len(card.nodes) + 1 == leaves and len(card.concepts) == card.recipe.partition.concepts
    if not (is_tree and named):
        raise CheckpointError(f"{folder / CARD} is damaged: its classes, concepts and hierarchy do not agree.")
    return card


def validated(kind: type[Record], table: dict[str, Any], path: Path, advice: str = "") -> Record:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise CheckpointError(f"{path} is damaged at {place}: {fault['msg']}. {advice}".rstrip()) from error


def read_part(path: Path) -> bytes:
    """A file that every model has."""
    if not path.is_file():
        raise CheckpointError(f"{path.parent} is not a whole Partwise model: it has no {path.name}.")
    return path.read_bytes()


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON file of a model's folder."""
    try:
        table = json.loads(read_part(path))
    except ValueError as error:
        raise CheckpointError(f"{path} is damaged: it is not JSON.") from error
    if not isinstance(table, dict) or not isinstance(table.get("version"), int):
        raise CheckpointError(f"{path} is damaged: it has no version.")
    if table["version"] > newest:
        raise CheckpointError(f"{path} has version {table['version']}, from a newer Partwise. Upgrade to open it.")
    return table
