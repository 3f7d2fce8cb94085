"""An earlier model's black box, for a run that continues from it and would only train the same one again."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from partwise.checkpoint.card import read_card
from partwise.data import Dataset
from partwise.errors import PartwiseError
from partwise.evaluation.accuracy import compare_unpaired
from partwise.evaluation.report import Comparison, image_key, read_report
from partwise.recipes.schema import Recipe
from partwise.training.continuing import first_difference
from partwise.training.loop import Curves

# What a black box that starts from the pretrained backbone depends on.
_FIXED = {
    "preparation": True,
    "partition": {"size", "visibility", "one_object"},
    "experts": True,
    "black_box": True,
}


class KeptBlackBox(NamedTuple):
    earlier: Comparison
    curves: Curves

    def compared_with(self, ours: Tensor) -> Comparison:
        """A report holds the black box's score, and not its answer to each image, so nothing can be paired."""
        return compare_unpaired(ours, self.earlier)


def kept_black_box(folder: Path | None, recipe: Recipe, dataset: Dataset) -> KeptBlackBox:
    if folder is None:
        raise PartwiseError("--keep-black-box needs --from, to name the model whose black box is kept.")
    if recipe.black_box.like_experts or not recipe.black_box.pretrained:
        raise PartwiseError(
            "This black box changes with the experts' tuning, so it cannot be kept. Only one with "
            "black_box.pretrained, and without black_box.like_experts, can."
        )
    earlier, report = read_card(folder).recipe, read_report(folder)
    if key := "seed" if earlier.seed != recipe.seed else first_difference(earlier, recipe, _FIXED):
        raise PartwiseError(f"The black box of {folder} cannot be kept with this recipe, which has another {key}.")
    if report.predictions.keys() != {image_key(sample.name) for sample in dataset.test}:
        raise PartwiseError(f"The black box of {folder} cannot be kept, as it was scored on other test images.")
    return KeptBlackBox(report.black_box, report.training_curves.get("Black box", {}))
