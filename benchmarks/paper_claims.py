"""The two papers' claims, tested with their own recipes at a small scale. docs/papers.md reads the results.

python benchmarks/paper_claims.py --data DIR --out DIR [birds] [faces]
"""

import dataclasses
import random
import statistics
from pathlib import Path

import common

from partwise.checkpoint.weights import read_network
from partwise.data import Dataset, open_dataset
from partwise.features.extraction import Extractor
from partwise.model.framing import assign, presence
from partwise.model.partition import occurrence_loss
from partwise.recipes.loader import load_recipe
from partwise.recipes.schema import BlackBoxSettings, Recipe
from partwise.training.run import train

SPECIES = 20


def scaled_down(dataset: Dataset) -> Dataset:
    """A seeded draw of species. Faces are small enough to use them all."""
    if dataset.kind == "fer":
        return dataset
    kept = sorted(random.Random(0).sample(range(len(dataset.classes)), SPECIES))
    splits = {
        split: tuple(dataclasses.replace(s, label=kept.index(s.label)) for s in dataset.split(split) if s.label in kept)
        for split in ("train", "val", "test")
    }
    names = {field: tuple(getattr(dataset, field)[label] for label in kept) for field in ("classes", "labels")}
    return dataclasses.replace(dataset, annotations=None, **names, **splits)


def run(recipe: Recipe, dataset: Dataset, out: Path) -> None:
    trained = train(recipe, dataset, out, overwrite=True)
    assert trained is not None
    card, report = trained
    network = read_network(out, card)
    occurrence = Extractor(network).locate(dataset.test, "test").occurrence
    appears = presence(assign(occurrence), len(card.concepts)).float().mean(dim=0)
    print(f"{out.name}: {report.accuracy:.1%} of {report.images}. {report.black_box.sentence}")
    for stage, term in (("Concepts", "classification loss"), ("Black box", "loss")):
        if curve := report.training_curves.get(stage, {}).get(term):
            print(f"  {stage}: the training loss ends at {statistics.fmean(curve[-5:]):.2f}")
    print(
        f"  Eq. 2 on test images {occurrence_loss(occurrence[:, :-1]):.2f}; each concept appears in",
        *map("{:.0%}".format, appears),
    )
    for gamma, weights in report.weights_by_gamma.items():
        print(f"  mean weights at γ = {gamma}:", *map("{:.3f}".format, weights))
    print("  accuracy by rule:", ", ".join(f"{rule} {right:.1%}" for rule, right in report.rules.items()))


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--out", type=Path, required=True, help="a folder for the models")
    options.add_argument("tasks", nargs="*", default=["birds", "faces"])
    args = options.parse_args()
    for task in args.tasks:
        recipe = load_recipe(str(Path(__file__).with_name("recipes") / f"small-{task}.toml"))
        dataset = scaled_down(open_dataset(args.data, recipe.dataset))
        run(recipe, dataset, args.out / task)
        if task == "birds":
            partition = recipe.partition.model_copy(update={"occurrence_weight": 0.0})
            ablated = {"partition": partition, "black_box": BlackBoxSettings(crop=False)}  # it needs no baseline
            run(recipe.model_copy(update=ablated), dataset, args.out / "birds-without-eq-2")


if __name__ == "__main__":
    main()
