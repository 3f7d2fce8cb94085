"""How much the face model's accuracy changes when the test faces' histograms are equalised.

    python benchmarks/equalised_faces.py --data DIR [--faces 3589]

The verdicts on the faces as they are come from the model's report.
"""

import math
import random
import statistics
import sys

import common
from common import show
from PIL import ImageOps

import partwise
from partwise.data import Sample, open_dataset
from partwise.evaluation.report import image_key, read_report
from partwise.runtime import hardware


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--faces", type=int, default=3589)
    args = options.parse_args()
    model = partwise.load("faces")
    reported = read_report(model.folder).predictions
    faces = random.Random(0).sample(open_dataset(args.data, "fer").test, args.faces)

    def gain(face: Sample) -> int:
        verdict = partwise.Explanation(model, model.look(ImageOps.equalize(face.image()))).index
        return (verdict == face.label) - (reported[image_key(face.name)] == face.label)

    gains = list(hardware.on_every_core(gain, faces))
    change = 100 * statistics.fmean(gains)
    show("Change in accuracy", change, "points", under=1.5, over=-1.5)
    show("Its standard error", 100 * statistics.stdev(gains) / math.sqrt(len(gains)), "points")
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
