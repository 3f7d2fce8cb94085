"""Ways to make the bird model's last layers, on CUB's validation slice: tuned, solved, or tuned with NBDT's tree loss.

python benchmarks/bird_heads.py --data DIR

After `partwise train birds`, the cache holds all but the one further epoch with the tree loss.
"""

import copy

import common
import torch

from partwise.checkpoint.network import Network
from partwise.data import Dataset, open_dataset
from partwise.evaluation.accuracy import share
from partwise.evaluation.forks import rule_accuracy
from partwise.features.extraction import Extractor
from partwise.features.tables import FeatureTable
from partwise.hierarchy.tree import Tree
from partwise.model.head import Head
from partwise.recipes.loading import load_recipe
from partwise.recipes.schema import Recipe, Stretch
from partwise.runtime import hardware
from partwise.training.backbones import learn_from_images
from partwise.training.head import fit_mixture, grow_tree

TREE_STRETCH = Stretch(epochs=1, sizes=(224,), tree_weight=2)


def tuned(recipe: Recipe, dataset: Dataset) -> tuple[Network, Tree | None]:
    torch.manual_seed(recipe.seed)
    network = Network(recipe, len(dataset.classes))
    return network, learn_from_images(network, dataset).tree


@torch.no_grad()
def show(name: str, head: Head, val: FeatureTable, tree: Tree | None = None) -> None:
    rules = rule_accuracy(tree or grow_tree(head), head.judge(val.features, val.present).logits, val.label)
    right = (head.experts(val.features.float()).argmax(dim=-1) == val.label[:, None]) & val.present
    print(f"{name}:", ", ".join(f"{rule} {accuracy:.1%}" for rule, accuracy in rules.items()))
    print("  each expert alone:", *(f"{share(own):.1%}" for own in right.T), flush=True)


def main() -> None:
    recipe = load_recipe("birds")
    dataset = open_dataset(common.parser(__doc__).parse_args().data, recipe.dataset, recipe.seed)
    hardware.keep_freed_memory(1024)

    network, _ = tuned(recipe, dataset)
    train, val = (Extractor(network).extract(dataset.split(split), split).table for split in ("train", "val"))
    show("As tuned", network.head, val)
    for own_share in (0, 0.25, 0.5, 0.75):
        head, experts = copy.deepcopy(network.head), recipe.experts.model_copy(update={"own_share": own_share})
        torch.manual_seed(recipe.seed)
        fit_mixture(head, recipe.model_copy(update={"experts": experts}), train)
        show(f"Solved, with an own share of {own_share}", head, val)

    longer = recipe.tuning.model_copy(update={"stretches": (*recipe.tuning.stretches, TREE_STRETCH)})
    network, tree = tuned(recipe.model_copy(update={"tuning": longer}), dataset)
    show("Tuned on with the tree loss", network.head, Extractor(network).extract(dataset.val, "val").table, tree)


if __name__ == "__main__":
    main()
