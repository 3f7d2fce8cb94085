"""How often an exported model gives the verdict of `partwise explain` in float32, and how fast.

    python benchmarks/export.py MODEL PHOTOS [--sample 200] [--python ENV/bin/python]

PHOTOS is a data set, whose test photos are taken. --python runs the export, and needs no torch.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import common
from common import show

from partwise.data import open_dataset

PARTWISE = [sys.executable, "-m", "partwise"]


def answers(*command: str | Path) -> tuple[list[dict], float]:
    """And the processor's seconds that they took, start-up included."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    lines = subprocess.check_output(command, env=os.environ | {"PARTWISE_PRECISION": "float32"}).splitlines()
    return list(map(json.loads, lines)), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("model")
    options.add_argument("photos", type=Path)
    options.add_argument("--sample", type=int, default=200)
    options.add_argument("--python", default=sys.executable)
    args = options.parse_args()
    test = open_dataset(args.photos).test
    photos = [sample.source for sample in random.Random(0).sample(test, min(args.sample, len(test)))]
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*PARTWISE, "export", args.model, "--out", out], check=True)
        exported, their_seconds = answers(args.python, Path(out, "predict.py"), *photos)
    own, own_seconds = answers(*PARTWISE, "explain", "--json", "--model", args.model, *photos)
    pairs = list(zip(own, exported, strict=True))
    gaps = [abs((a["probability"] or 0) - (b["probability"] or 0)) for a, b in pairs]
    show(f"Other verdicts, of {len(pairs)}", sum(a["class"] != b["class"] for a, b in pairs), under=len(pairs) / 100)
    show("Probabilities that differ by over 0.001", sum(gap > 0.001 for gap in gaps))
    show("Processor time of `partwise explain --json`", own_seconds, "s")
    show("Processor time of predict.py", their_seconds, "s")
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
