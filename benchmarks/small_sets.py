"""`partwise train quick`, with nothing set, on every data set in a folder: its test accuracy beside its black box's.

python benchmarks/small_sets.py --data DIR [--keep DIR]
"""

import statistics
import sys
import tempfile
from pathlib import Path

import common
from common import show

from partwise.data import open_dataset
from partwise.recipes.loader import load_recipe
from partwise.training.run import train


def main() -> int:
    options = common.parser(__doc__, "a folder of data sets")
    options.add_argument("--keep", type=Path, metavar="DIR", help="a folder for the models and their sheets")
    args, gaps = options.parse_args(), []
    print("| Set | Classes | Test photos | Foreground | Partwise | Black box | Shortcuts |\n" + "| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        for data in sorted(folder for folder in args.data.iterdir() if folder.is_dir()):
            out = Path(args.keep or temporary) / data.name
            card, report = train(load_recipe("quick"), open_dataset(data), out, overwrite=True)
            scores = [f"{accuracy:.1%}" for accuracy in (report.accuracy, report.black_box.accuracy)]
            found = (
                ", ".join(s.kind + " (followed)" * (s.mended or s.kind in report.misled_by) for s in report.shortcuts)
                or "none"
            )
            cells = [data.name, len(card.classes), report.images, card.recipe.partition.background, *scores, found]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            gaps.append(-100 * report.black_box.difference)
    show("Behind the black box, on average", statistics.mean(gaps), "points", under=2)
    show("Behind the black box, at most", max(gaps), "points", under=6)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
