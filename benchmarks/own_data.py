"""`partwise train quick` on an untidy folder of 6 CUB species, and on 60 species.

    python benchmarks/own_data.py --data DIR [--small]

The species are a seeded draw. Each folder starts with an empty cache.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import common
import torch
from common import PARTWISE, show
from PIL import Image
from torchvision.models import resnet101

from partwise.data import Dataset, Sample, open_dataset
from partwise.runtime import hardware

EACH, PASSES = 30, 5


def write_untidy(folder: Path, samples: Sequence[Sample], labels: Sequence[str]) -> Path:
    """Mixed formats and letter cases, sideways phone photos, a Mac's and Windows' litter, and a broken file."""
    for number, sample in enumerate(samples):
        path = folder / labels[sample.label] / f"photo ({number})"
        path.parent.mkdir(parents=True, exist_ok=True)
        if number % 10 == 0:
            (exif := Image.Exif())[0x0112] = 6
            sample.image().rotate(90, expand=True).save(path.with_suffix(".jpeg"), exif=exif, quality=92)
        elif number % 10 == 1:
            sample.image().save(path.with_suffix(".png" if number % 20 == 1 else ".webp"))
        else:
            shutil.copy(str(sample.source), path.with_suffix(".JPG" if number % 2 else ".jpg"))
    for litter in (".DS_Store", "__MACOSX/._a.jpg", f"{path.parent.name}/Thumbs.db", f"{path.parent.name}/broken.jpg"):
        (folder / litter).parent.mkdir(exist_ok=True)
        (folder / litter).write_bytes(b"\xff\xd8\xff")
    return folder


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    gigabytes: float  # at most


def train(data: Path) -> Cost:
    command = [*PARTWISE, "train", "quick", "--data", data, "--out", f"{data}-model", "--overwrite"]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env={**os.environ, "PARTWISE_CACHE": f"{data}-cache"}, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)


@torch.no_grad()
def bare_pass() -> Cost:
    """Of the paper's ResNet-101, at its 448 pixels."""
    hardware.keep_freed_memory(256)
    network, pixels = resnet101().eval(), torch.rand(1, 3, 448, 448)
    network(pixels)
    start, processor = time.perf_counter(), time.process_time()
    for _ in range(PASSES):
        network(pixels)
    return Cost((time.perf_counter() - start) / PASSES, (time.process_time() - processor) / PASSES, 0)


def measure_small(work: Path, cub: Dataset, samples: Sequence[Sample]) -> Cost:
    before, first = bare_pass(), train(write_untidy(work / "small", samples, cub.labels))
    bare = min(before, bare_pass())
    show(f"{len(samples)} photos of 6 species", first.seconds, "s")
    show("  processor time", first.processor_seconds, "s")
    show("  bare ResNet-101 passes per photo", first.seconds / len(samples) / bare.seconds, under=1)
    show("  the same in processor time", first.processor_seconds / len(samples) / bare.processor_seconds)
    show("  peak memory", first.gigabytes, "GB")

    species = {sample.label for sample in samples}
    tests = [sample for sample in cub.test if sample.label in species]
    command = [*PARTWISE, "explain", "--json", "--model", work / "small-model", *(s.source for s in tests)]
    said = [json.loads(line)["class"] for line in subprocess.check_output(command).splitlines()]
    right = sum(name == cub.labels[sample.label] for name, sample in zip(said, tests, strict=True))
    show(f"  right on their {len(tests)} CUB test photos", 100 * right / len(tests), "%", over=95)
    return first


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--small", action="store_true", help="leave out the run on 60 species")
    options.add_argument("--keep", type=Path, metavar="DIR", help="a new folder to work in, which stays")
    args = options.parse_args()
    cub = open_dataset(args.data, "cub")
    own = [[sample for sample in cub.train + cub.val if sample.label == label] for label in range(len(cub.classes))]
    drawn = random.Random(0).sample([samples for samples in own if len(samples) == EACH], 60)
    with tempfile.TemporaryDirectory() as temporary:
        work = args.keep or Path(temporary)
        small = measure_small(work, cub, [sample for samples in drawn[:6] for sample in samples])
        if not args.small:
            large = train(write_untidy(work / "large", [s for samples in drawn for s in samples], cub.labels))
            show("1,800 photos of 60 species: times the time", large.seconds / small.seconds, under=11)
            show("1,800 photos of 60 species: times the memory", large.gigabytes / small.gigabytes, under=1.5)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
