"""The Train page's rounds, on every data set in a folder: offered photos against random ones, and swapped labels.

python benchmarks/labelling.py --data DIR

Each trial starts from 5 labels a class. The other training photos are the pool, from which 10 are labelled a round.
Then a tenth of all training labels are swapped, and as many suspects are looked at. Each set's parts are found once,
without labels, and each fit is of the experts alone, with equal weights.
"""

import copy
import dataclasses
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

import common
import torch
from common import show

from partwise.data import Sample, open_dataset
from partwise.data.splits import by_class
from partwise.features.extraction import Extractor
from partwise.recipes.loader import load_recipe
from partwise.training.concepts import find_concepts
from partwise.training.cross_validation import fit_folds
from partwise.training.experts import fit_scaled_experts
from partwise.training.labelling import find_suspects, most_instructive

START, PER_ROUND, ROUNDS, SWAPPED = 5, 10, 3, 0.1


class Trials:
    def __init__(self, data: Path) -> None:
        dataset = open_dataset(data)
        unlabelled = dataclasses.replace(dataset, train=tuple(sample.relabelled(0) for sample in dataset.train))
        network, self.samples = find_concepts(load_recipe("quick"), unlabelled).network, dataset.train + dataset.val
        self.head, self.recipe, self.classes, extractor = (
            network.head,
            network.recipe,
            dataset.classes,
            Extractor(network),
        )
        self.table, self.test = (extractor.extract(each, "photos").table for each in (self.samples, dataset.test))

    def rows(self, samples: Sequence[Sample]) -> torch.Tensor:
        return torch.tensor([self.samples.index(sample) for sample in samples])

    def learning_curve(self, seed: int, offered: bool) -> list[float]:
        """The test accuracy at the start, and after each round."""
        chance, curve = random.Random(seed), []
        labelled = [sample for own in by_class(self.samples).values() for sample in chance.sample(own, START)]
        for _ in range(ROUNDS + 1):
            fit_scaled_experts(
                (head := copy.deepcopy(self.head)).experts, self.recipe, self.table.rows(self.rows(labelled))
            )
            guesses = head.judge(self.test.features, self.test.present).logits.argmax(dim=1)
            curve.append(100 * float((guesses == self.test.label).float().mean()))
            chance.shuffle(pool := [sample for sample in self.samples if sample not in labelled])
            features, present, _ = self.table.rows(self.rows(pool))
            labelled += (most_instructive(pool, head.judge(features, present).logits) if offered else pool)[:PER_ROUND]
        return curve

    def caught(self, seed: int) -> list[float]:
        """The share of the swapped labels among as many suspects, and among twice as many."""
        chance, count = random.Random(seed), len(self.classes)
        swapped = {sample.name for sample in chance.sample(self.samples, round(SWAPPED * len(self.samples)))}
        samples = [
            s.relabelled((s.label + chance.randrange(1, count) * (s.name in swapped)) % count) for s in self.samples
        ]
        table = self.table._replace(label=torch.tensor([sample.label for sample in samples]))
        logits = fit_folds(self.head, self.recipe, samples, table).logits(table)
        suspects = [each.photo for each in find_suspects(samples, logits)]
        return [100 * len(swapped & set(suspects[: times * len(swapped)])) / len(swapped) for times in (1, 2)]


def main() -> int:
    options = common.parser(__doc__, "a folder of data sets")
    options.add_argument("--trials", type=int, default=10)
    args, rows, gains = options.parse_args(), [], []
    print("| Set | At the start | Random | Offered | Swapped labels found | In twice as many |\n" + "| --- " * 6 + "|")
    for data in sorted(folder for folder in args.data.iterdir() if folder.is_dir()):
        trials, figures = Trials(data), []
        for seed in range(args.trials):
            by_chance, offered = (trials.learning_curve(seed, way) for way in (False, True))
            figures.append([offered[0], fmean(by_chance[1:]), fmean(offered[1:]), *trials.caught(seed)])
        gains.append([each[2] - each[1] for each in figures])
        rows.append(list(map(fmean, zip(*figures, strict=True))))
        print(f"| {data.name} |", *(f"{value:.1f} |" for value in rows[-1]), flush=True)
    means, by_trial = list(map(fmean, zip(*rows, strict=True))), list(map(fmean, zip(*gains, strict=True)))
    print("| mean |", *(f"{value:.1f} |" for value in means))
    show("Offered photos ahead of random ones, over the rounds", fmean(by_trial), "points", over=0)
    show("Its standard error over the trials", stdev(by_trial) / args.trials**0.5, "points")
    show("Swapped labels among the first suspects", means[3], "%", over=50)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
