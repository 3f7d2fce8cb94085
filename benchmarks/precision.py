"""Accuracy at this machine's precision, or at PARTWISE_PRECISION, against plain float32, on the same test photos.

python benchmarks/precision.py --data DIR [--photos 5794]
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import common
from common import PARTWISE, show


def verdicts(photos: list[Path], precision: str) -> list[str]:
    environment = {**os.environ, "PARTWISE_PRECISION": precision}
    output = subprocess.check_output([*PARTWISE, "explain", "--json", *photos], env=environment)
    return [json.loads(line)["class"] for line in output.splitlines()]


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--photos", type=int, default=5794)
    args = options.parse_args()
    photos = common.bird_photos(args.data, args.photos)
    fast, plain = verdicts(photos, os.environ.get("PARTWISE_PRECISION", "")), verdicts(photos, "float32")
    right = [sum(said == photo.parent.name for said, photo in zip(each, photos, strict=True)) for each in (fast, plain)]
    show("Accuracy, fast path", 100 * right[0] / len(photos), "%")
    show("Accuracy, float32", 100 * right[1] / len(photos), "%")
    show("Verdicts that differ", 100 * sum(a != b for a, b in zip(fast, plain, strict=True)) / len(photos), "%")
    show("Difference in accuracy", 100 * abs(right[0] - right[1]) / len(photos), "points", under=0.2)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
