"""partwise distil"""

import argparse
import pkgutil
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from PIL import Image

    from partwise.data.labels import ClassNames
    from partwise.training.teacher import Predict


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("distil", help="train a model on the answers of a classifier that you have")
    parser.add_argument("teacher", metavar="TEACHER", help="a Hugging Face image classifier, or module:function")
    parser.add_argument("--data", nargs="+", required=True, metavar="PHOTOS", help="folders, files or patterns")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to save the model in")
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="a function's, in order; or a file of one a line")
    parser.add_argument("--overwrite", action="store_true", help="replace the model that is there")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from partwise.cli.train import print_findings
    from partwise.runtime.progress import progress_bars
    from partwise.training.distillation import distil

    classes: ClassNames
    if re.fullmatch(r"[\w.]+:[\w.]+", args.teacher):
        predict, classes = _function(args.teacher), _class_names(args.classes)
    else:
        predict, classes = hugging_face_classifier(args.teacher)
    with progress_bars():
        _, report = distil(predict, args.data, classes, args.out, args.teacher, args.overwrite)
    assert report.distillation is not None
    print(*report.distillation.sentences, sep="\n")
    print_findings(report, args.out)
    return 0


def hugging_face_classifier(name: str) -> tuple["Predict", "ClassNames"]:
    """From the hub or a folder. Only safetensors are read, and no code that comes with the model is run."""
    try:
        from transformers import AutoImageProcessor, AutoModelForImageClassification
    except ImportError as error:
        raise PartwiseError("A Hugging Face teacher needs one more library: pip install transformers") from error
    try:
        model, loaded = AutoModelForImageClassification.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise PartwiseError(f"{name} cannot be loaded as an image classifier with safetensors: {cause}") from error
    if loaded["missing_keys"]:
        raise PartwiseError(f"{name} is not a trained classifier: it lacks the weights {min(loaded['missing_keys'])}.")

    def predict(images: list["Image.Image"]) -> Any:
        return model(**processor(images, return_tensors="pt").to(model.dtype)).logits.softmax(dim=-1)

    return predict, model.config.id2label


def _function(name: str) -> "Predict":
    sys.path.insert(0, str(Path.cwd()))  # as `python -m` does
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's module
        raise PartwiseError(f"{name} cannot be imported: {type(error).__name__}: {error}") from error


def _class_names(given: list[str] | None) -> list[str]:
    if given is None:
        raise PartwiseError("Name the function's classes, in the order of its columns: --classes cat dog, or a file.")
    if len(given) > 1:
        return given
    is_file = Path(given[0]).is_file()
    names = Path(given[0]).read_text("utf-8-sig", "replace").splitlines() if is_file else given[0].split(",")
    if len(names) < 2 and not is_file:
        raise PartwiseError(f"--classes {given[0]} is neither a file nor several names.")
    return [name.strip() for name in names if name.strip()]
