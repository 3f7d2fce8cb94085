"""Names for the concepts that were found."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from partwise.data import Dataset
from partwise.evaluation.parts import Landmarks
from partwise.recipes.schema import Recipe

HEAD = {"beak", "crown", "forehead", "eye", "nape", "throat"}


def name_concepts(
    recipe: Recipe, dataset: Dataset, occurrence: Tensor, known: Landmarks | None
) -> tuple[tuple[str, ...], str]:
    """The names, and where they came from."""
    if recipe.partition.names:
        return recipe.partition.names, recipe.partition.named_by
    if known is not None and dataset.annotations is not None:
        names = from_keypoints(known.counts, dataset.annotations.keypoint_names)
        return tuple(names), "derived from the CUB keypoints that fall in each concept"
    noun = "region" if recipe.partition.background == "none" else "part"
    names = from_places(occurrence[:, : recipe.partition.clusters].mean(dim=0).numpy(), noun)
    return (*names, *["spots"] * (recipe.partition.spots is True)), "derived from where each part usually lies"


def from_keypoints(counts: np.ndarray, keypoint_names: Sequence[str]) -> list[str]:
    """Each concept is called after the keypoints that fall in it more often than in any other."""
    names = []
    for concept, row in enumerate(counts[:-1]):
        own = [point for point in np.argsort(-row) if counts[:-1, point].argmax() == concept and row[point]]
        parts = list(dict.fromkeys(keypoint_names[point].split()[-1] for point in own))
        if len(HEAD.intersection(parts)) > 2:
            parts = ["head", *(part for part in parts if part not in HEAD)]
        names.append(" and ".join(sorted("legs" if part == "leg" else part for part in parts[:2])) or "other")
    return _numbered(names)


def from_places(usual: np.ndarray, noun: str = "part") -> list[str]:
    """usual: (concepts, side, side), the mean occurrence maps. Places are relative to all concepts together."""
    along = np.linspace(-1, 1, usual.shape[-1])
    grid = np.stack(np.meshgrid(along, along, indexing="ij"), axis=-1).reshape(-1, 2)
    each = usual.reshape(len(usual), -1) + 1e-9
    together = each.sum(axis=0) / each.sum()
    offsets = grid - together @ grid
    offsets /= np.sqrt(together @ offsets**2)
    names = []
    for mass in each / each.sum(axis=1, keepdims=True):
        down, across = np.digitize(mass @ offsets, (-0.35, 0.35))
        place = f"{('upper', '', 'lower')[down]} {('left', '', 'right')[across]}".strip()
        names.append(f"{place or ('outer' if (mass @ offsets**2).mean() > 1 else 'middle')} {noun}")
    return _numbered(names)


def _numbered(names: list[str]) -> list[str]:
    return [f"{name} {names[: i + 1].count(name)}" if names.count(name) > 1 else name for i, name in enumerate(names)]
