"""`partwise distil` with a Hugging Face teacher, on folders of photos, each from an empty cache.

python benchmarks/distil.py --data DIR [DIR ...] [--teacher NAME]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import common
from common import PARTWISE, show

from partwise.evaluation.confidence import overall
from partwise.evaluation.report import read_report


def measure(teacher: str, data: Path, work: Path) -> None:
    command = [*PARTWISE, "distil", teacher, "--data", data, "--out", work / data.name, "--overwrite"]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PARTWISE_CACHE": cache}
        seconds = common.seconds(
            lambda: subprocess.run(command, env=environment, check=True, stderr=subprocess.DEVNULL)
        )
    report = read_report(work / data.name)
    show(f"{data.name}: time", seconds, "s")
    show("  agreement on held-out photos", 100 * report.accuracy, "%", over=90)
    if crossed := report.cross_validation:
        print(f"  in cross-validation on {overall(crossed.confusion).images}: {overall(crossed.confusion).estimate}")


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--data", type=Path, nargs="+", required=True)
    options.add_argument("--teacher", default="microsoft/resnet-50")
    options.add_argument("--keep", type=Path, metavar="DIR", help="a folder for the models")
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for data in args.data:
            measure(args.teacher, data, args.keep or Path(temporary))
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
