"""Names that a user gave to a model's concepts and nodes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from partwise.checkpoint.card import Card, CheckpointError, read_card, read_versioned
from partwise.disk.files import write_whole
from partwise.disk.folders import shipped_models, user_folder
from partwise.errors import PartwiseError

VERSION = 1


class Names(BaseModel):
    version: Literal[1] = 1
    weights_sha256: str  # a retrained model has other concepts, which must not inherit these names
    concepts: tuple[str, ...]
    nodes: tuple[str, ...]


def named_card(folder: Path) -> Card:
    """The model's card, with the user's names in it."""
    card = read_card(folder)
    if not (path := _place(folder, card)).is_file():
        return card
    try:
        names = Names.model_validate(read_versioned(path, VERSION))
    except ValidationError as error:
        raise CheckpointError(f"{path} is damaged. Delete it to return to the original names.") from error
    if names.weights_sha256 != card.weights_sha256:
        return card
    return _renamed(card, names.concepts, names.nodes)


def rename(folder: Path, concepts: Sequence[str], nodes: Sequence[str]) -> Card:
    card = _renamed(read_card(folder), concepts, nodes)
    names = Names(weights_sha256=card.weights_sha256, concepts=card.concepts, nodes=card.nodes)
    try:
        write_whole(_place(folder, card), names.model_dump_json(indent=1).encode())
    except OSError as error:
        raise PartwiseError(f"The names could not be saved: {error.strerror}.") from error
    return card


def _renamed(card: Card, concepts: Sequence[str], nodes: Sequence[str]) -> Card:
    concepts = _checked("concept", concepts, len(card.concepts))
    naming = card.concept_naming if concepts == card.concepts else "renamed by a user of this model"
    changes = {
        "concepts": concepts,
        "nodes": _checked("node", nodes, len(card.nodes)),
        "concept_naming": naming,
    }
    return card.model_copy(update=changes)


def _checked(kind: str, given: Sequence[str], count: int) -> tuple[str, ...]:
    names = tuple(" ".join(name.split()) for name in given)
    if len(names) != count or not all(names):
        raise PartwiseError(f"Each of the {count} {kind}s needs a name.")
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise PartwiseError(f"Two {kind}s would both be called {name}.")
        seen.add(name.casefold())
    return names


def _place(folder: Path, card: Card) -> Path:
    """Beside the weights, except that nothing is ever written into the package."""
    if folder.resolve() in [shipped.resolve() for shipped in shipped_models().values()]:
        return user_folder() / "names" / f"{card.weights_sha256}.json"
    return folder / "names.json"
