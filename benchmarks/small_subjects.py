"""How often a bird keeps its verdict when its photo is pasted, small, into a 12-megapixel frame.

python benchmarks/small_subjects.py --data DIR --backgrounds PHOTOS [--split val] [--width 800]
"""

import random
import sys
from pathlib import Path

import common
from PIL import ImageOps

import partwise
from partwise.data import open_dataset
from partwise.images import load_photo

FRAME = (4000, 3000)


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--backgrounds", type=Path, required=True, help="a folder of JPEGs without birds")
    options.add_argument("--split", default="test")
    options.add_argument("--photos", type=int, default=100)
    options.add_argument("--width", type=int, default=FRAME[0] // 5, help="of the pasted photo's longer side")
    args = options.parse_args()
    model, chance = partwise.load("birds"), random.Random(0)
    grounds = [load_photo(path, 4000).resize(FRAME) for path in sorted(args.backgrounds.glob("*.jpg"))]
    kept = 0
    for sample in chance.sample(open_dataset(args.data, "cub").split(args.split), args.photos):
        bird, frame = ImageOps.contain(sample.image(), (args.width, args.width)), chance.choice(grounds).copy()
        frame.paste(bird, (chance.randrange(FRAME[0] - bird.width), chance.randrange(FRAME[1] - bird.height)))
        verdict = model.explain(sample.image()).label
        kept += model.explain(frame).label == verdict
    common.show(f"Verdicts kept, of {args.photos}", 100 * kept / args.photos, "%", over=80)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
