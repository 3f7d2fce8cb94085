"""The hierarchy of microsoft/resnet-50's last layer: how long it takes, and whether the dog breeds lie together.

python benchmarks/induce.py [--html FILE]
"""

import argparse
import json
import sys
import time
from pathlib import Path

import common
from common import show
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

import partwise

MODEL = "microsoft/resnet-50"
DOGS = set(range(151, 269))  # ImageNet's classes from Chihuahua to Mexican hairless


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--html", type=Path, help="where to save the drawing")
    saved = parser.parse_args().html
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))["classifier.1.weight"]
    labels = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_bytes())["id2label"]

    start, processor = time.perf_counter(), time.process_time()
    hierarchy = partwise.induce(weights, labels)
    page = hierarchy.draw().html
    show("Inducing and drawing 1,000 leaves, with the imports", time.perf_counter() - start, "s", under=5)
    show("The same, in processor time", time.process_time() - processor, "s")

    groups = [set(hierarchy.tree.leaves(node)) for node in range(hierarchy.tree.root + 1)]
    dogs = max(groups, key=lambda group: len(group & DOGS) / len(group | DOGS))
    show(f"Of the {len(DOGS)} dog breeds, those under the one best fork", len(dogs & DOGS), over=110)
    show("Other classes under it", len(dogs - DOGS), under=10)
    print("Breeds elsewhere:", "; ".join(hierarchy.labels[leaf] for leaf in sorted(DOGS - dogs)))
    print("Others there:", "; ".join(hierarchy.labels[leaf] for leaf in sorted(dogs - DOGS)))
    if saved:
        saved.write_text(f'<!doctype html><meta charset="utf-8">{page}', encoding="utf-8")
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
