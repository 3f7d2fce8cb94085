"""What `--model` names: a Partwise model, or a classifier of the user's own, which is then wrapped."""

import argparse
import re
from pathlib import Path

from partwise.checkpoint.card import CARD
from partwise.data.discovery import find_data
from partwise.errors import PartwiseError


def classes(args: argparse.Namespace) -> list[str] | str | None:
    """The names, or the file that holds them."""
    if args.classes is None or len(args.classes) > 1:
        return args.classes
    if Path(given := args.classes[0]).is_file():
        return given
    if len(names := given.split(",")) < 2:
        raise PartwiseError(f"--classes {given} is neither a file nor several names.")
    return [name for name in names if name.strip()]


def is_classifier(name: str) -> bool:
    """A folder with a Partwise card never is, and a mistyped path is not looked for on the hub."""
    if (path := Path(name)).exists():
        return (path / "config.json").is_file() and not (path / CARD).exists()
    is_on_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not path.parent.exists()
    return bool(is_on_hub or re.fullmatch(r"[\w.]+:[\w.]+", name))


def parts_of(data: Path) -> str | Path:
    """What --data offers in place of --parts: its folder of photos, or the model that was trained on it."""
    found = find_data(data, "folders")
    folder = found.path if found.path.is_dir() else found.path.parent
    return {"cub": "birds", "fer": "faces"}.get(found.kind, folder)
