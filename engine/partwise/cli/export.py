"""partwise export"""

import argparse
import importlib.util

from partwise.checkpoint.card import find_model, read_card
from partwise.cli import outputs
from partwise.errors import PartwiseError
from partwise.export.graphs import FILES, export


def run(args: argparse.Namespace) -> int:
    folder = find_model(args.model)
    if not importlib.util.find_spec("onnxscript"):
        raise PartwiseError("Exporting needs two more packages: pip install onnx onnxscript")
    paths = {name: outputs.destination(args.out / name, "file", "export") for name in FILES}
    for name, contents in export(folder).items():
        outputs.save(paths[name], contents)
    print(f"Wrote {args.out}. With onnxruntime, NumPy and Pillow: python {paths['predict.py']} PHOTO...")
    if read_card(folder).recipe.finder == "faces":
        print("The face finder stays behind, so give it photos that are cropped to one upright face.")
    return 0
