"""What `--model` names: a Partwise model, or a classifier of the user's own, which is then wrapped."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

import partwise
from partwise.checkpoint.card import CARD
from partwise.data.discovery import find_data
from partwise.disk.files import write_whole
from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from partwise.explain.listing import Photos
    from partwise.explain.wrapped import WrappedModel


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


def open_model(args: argparse.Namespace, photos: "Photos") -> "partwise.Model":
    """Without --parts, a classifier's parts are found in `photos`."""
    return wrapped(args.model, args, args.parts or photos) if is_classifier(args.model) else partwise.load(args.model)


def wrapped(name: str, args: argparse.Namespace, parts: "Photos") -> "WrappedModel":
    return partwise.wrap(name, classes(args), parts)


def parts_of(data: Path) -> str | Path:
    """What --data offers in place of --parts: its folder of photos, or the model that was trained on it."""
    found = find_data(data, "folders")
    return {"cub": "birds", "fer": "faces"}.get(found.kind) or (
        found.path if found.path.is_dir() else found.path.parent
    )


def for_dashboard(name: str, args: argparse.Namespace) -> tuple[Path, dict[str, object]]:
    """The folder that a classifier's pages read its card from, and what the server needs to open it again."""
    model = wrapped(name, args, args.parts or (parts_of(args.data) if args.data else "birds"))
    write_whole(model.folder / CARD, model.card.model_dump_json().encode())
    return model.folder, {"name": name, "classes": classes(args), "parts": str(model.parts.folder.resolve())}
