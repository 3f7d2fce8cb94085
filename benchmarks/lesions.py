"""What `partwise train quick` reads of diseased leaves, by their authors' masks: 0 is table, 128 leaf and 255 lesion.

python benchmarks/lesions.py --data LEAVES --masks MASKS [--tight]
"""

import dataclasses
import sys
import tempfile
from pathlib import Path

import common
import numpy as np
from common import show
from PIL import Image

import partwise
from partwise.data import SPLITS, Sample, open_dataset
from partwise.recipes.loader import load_recipe
from partwise.training.run import train

TABLE, LEAF, LESION = 0, 128, 255


def main() -> int:
    options = common.parser(__doc__, "the leaves, in train/ and test/")
    options.add_argument("--masks", type=Path, required=True, help="PNG files, at the same paths")
    options.add_argument("--tight", action="store_true", help="crop every photo to its leaf first")
    options.add_argument("--split", choices=SPLITS, default="test")
    args, masks = options.parse_args(), {}

    def prepared(sample: Sample) -> Sample:
        mask = Image.open(args.masks / Path(str(sample.source)).relative_to(args.data).with_suffix(".png"))
        masks[sample.name] = np.asarray(mask.crop(mask.getbbox()) if args.tight else mask)
        return (
            Sample(sample.name, sample.label, np.asarray(sample.image().crop(mask.getbbox()))) if args.tight else sample
        )

    dataset = open_dataset(args.data)
    dataset = dataclasses.replace(dataset, **{split: tuple(map(prepared, dataset.split(split))) for split in SPLITS})
    with tempfile.TemporaryDirectory() as temporary:
        train(load_recipe("quick"), dataset, out := Path(temporary) / "model")
        model = partwise.load(out)
    areas, read, pointed, clear = np.zeros(256), np.zeros(256), [], []
    for sample in dataset.split(args.split):
        explanation, truth = model.explain(sample.source), masks[sample.name]
        areas += np.bincount(truth.ravel(), minlength=256)
        read += np.bincount(truth[explanation.mask >= 0], minlength=256)
        deciding = explanation.mask == np.argmax([concept.margin for concept in explanation.concepts])
        if sample.name.split("/")[-2] == "healthy":
            clear.append(not (explanation.mask == len(model.card.concepts) - 1).any())
        elif (truth == LESION).any():
            pointed.append(deciding[truth == LESION].mean() > 0.5 and deciding[truth == LEAF].mean() < 0.3)
    print("Parts:", ", ".join(model.card.concepts))
    show("Read of the lesions", 100 * read[LESION] / areas[LESION], "%", over=95)
    show("Read of the table", 100 * read[TABLE] / areas[TABLE], "%", under=None if args.tight else 33)
    show("Deciding part: most of the lesions, under 30% of the leaf", 100 * np.mean(pointed), "%", over=70)
    show("Healthy leaves in which the last part is empty", 100 * np.mean(clear), "%")
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
