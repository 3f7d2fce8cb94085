"""Names that a user gave to a model's concepts and nodes."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from partwise.checkpoint.card import Card, read_card, read_versioned, validated
from partwise.checkpoint.upgrade import PREDECESSORS, equivalent_hashes
from partwise.disk.files import lock_for, on_os_error, write_whole
from partwise.disk.folders import shipped_models, user_folder
from partwise.disk.tables import fold
from partwise.errors import PartwiseError

VERSION = 1
NAMES = "names.json"


class Names(BaseModel):
    version: Literal[1] = 1
    weights_sha256: str  # a retrained model has other concepts, which must not inherit these names
    concepts: tuple[str, ...]
    nodes: tuple[str, ...]


def named_card(folder: Path) -> Card:
    """The model's card, with the user's names in it. A shipped model's concepts keep theirs when it is retrained."""
    card = read_card(folder)
    if (path := names_file(folder, card)).is_file():
        names = _read(path)
        fit = names.weights_sha256 in equivalent_hashes(card.weights_sha256)
        return _renamed(card, names.concepts, names.nodes) if fit else card
    for earlier in PREDECESSORS.get(folder.name, ()) if _is_shipped(folder) else ():
        if (path := _users_file(earlier.weights_sha256)).is_file():
            return _renamed(card, _with_added(_read(path).concepts, earlier.lacked, card.concepts), card.nodes)
    return card


def rename(folder: Path, concepts: Sequence[str], nodes: Sequence[str], seen: Card | None = None) -> Card:
    """`seen` is the card that the user was looking at. Only what they changed in it is saved, over the latest names."""
    with lock_for(folder / NAMES):
        if seen is not None:
            latest = named_card(folder)
            if latest.weights_sha256 != seen.weights_sha256:
                raise PartwiseError("The model has been trained again meanwhile. Look at its new concepts first.")
            concepts = _merged(seen.concepts, concepts, latest.concepts)
            nodes = _merged(seen.nodes, nodes, latest.nodes)
        card = _renamed(original := read_card(folder), concepts, nodes)
        _refuse_labels(card, known={*original.nodes, *(seen.nodes if seen else ())})
        names = Names(weights_sha256=card.weights_sha256, concepts=card.concepts, nodes=card.nodes)
        path = names_file(folder, card)
        with on_os_error(f"The names could not be saved in {path.parent}"):
            write_whole(path, names.model_dump_json(indent=1).encode())
    return card


def in_new_names(warning: str, original: Sequence[str], renamed: Sequence[str]) -> str:
    """A warning from training, which speaks of "the concept X" or "the concepts X and Y"."""
    new = dict(zip(original, renamed, strict=True))
    name = "|".join(map(re.escape, sorted(original, key=len, reverse=True)))
    warning = re.sub(rf"(?<=concepts )({name}) and ({name})(?!\w)", lambda m: f"{new[m[1]]} and {new[m[2]]}", warning)
    return re.sub(rf"(?<=^The concept )({name})(?!\w)", lambda match: new[match[1]], warning)


def _refuse_labels(card: Card, known: Collection[str]) -> None:
    """A group must not pass for a class. A name that is `known` already stays, so that it blocks no other change."""
    labels = set(map(fold, card.labels))
    for name in card.nodes:
        if fold(name) in labels and name not in known:
            raise PartwiseError(f"{name} is the name of a class. Give the group another.")


def _with_added(given: Sequence[str], added: Sequence[str], concepts: Sequence[str]) -> list[str]:
    """The user's names, with the added concepts in their places. The user may have used one's name already."""
    names, taken = list(given), set(map(fold, given))
    for place, name in enumerate(concepts):
        if name in added:
            names.insert(place, f"{name} (new)" if fold(name) in taken else name)
    return names


def _merged(seen: Sequence[str], wanted: Sequence[str], latest: Sequence[str]) -> list[str]:
    merged = []
    for before, mine, theirs in zip(seen, wanted, latest, strict=True):
        if len({before, mine, theirs}) == 3:
            raise PartwiseError(f"Someone else has just renamed {before} to {theirs}, so {mine} was not saved.")
        merged.append(theirs if mine == before else mine)
    return merged


def _renamed(card: Card, concepts: Sequence[str], nodes: Sequence[str]) -> Card:
    concepts = checked_names("concept", concepts, len(card.concepts))
    naming = card.concept_naming if concepts == card.concepts else "renamed by a user of this model"
    changes = {
        "concepts": concepts,
        "nodes": checked_names("node", nodes, len(card.nodes)),
        "concept_naming": naming,
    }
    return card.model_copy(update=changes)


def checked_names(kind: str, given: Sequence[str], count: int) -> tuple[str, ...]:
    names = tuple(" ".join(name.split()) for name in given)
    if len(names) != count or not all(names):
        raise PartwiseError(f"Each of the {count} {kind}s needs a name.")
    seen = set()
    for name in names:
        if fold(name) in seen:
            raise PartwiseError(f"Two {kind}s would both be called {name}.")
        seen.add(fold(name))
    return names


def names_file(folder: Path, card: Card) -> Path:
    """Beside the weights, except that nothing is ever written into the package.

    A shipped model whose concepts and tree are those of an earlier one goes on using that one's file.
    """
    if not _is_shipped(folder):
        return folder / NAMES
    paths = [_users_file(weights) for weights in equivalent_hashes(card.weights_sha256)]
    return next((path for path in paths if path.is_file()), paths[0])


def _is_shipped(folder: Path) -> bool:
    return folder.resolve() in [shipped.resolve() for shipped in shipped_models().values()]


def _users_file(weights_sha256: str) -> Path:
    return user_folder() / "names" / f"{weights_sha256}.json"


def _read(path: Path) -> Names:
    return validated(Names, read_versioned(path, VERSION), path, "Delete it to return to the original names.")
