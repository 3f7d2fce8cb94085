"""Where Partwise finds what it ships, and keeps what users make."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parents[1]


def user_folder() -> Path:
    """Studies and renamed concepts: what a user would miss."""
    return Path(os.environ.get("PARTWISE_HOME") or platformdirs.user_data_dir("partwise"))


def cache_folder() -> Path:
    """Features and unfinished training runs: safe to delete."""
    return Path(os.environ.get("PARTWISE_CACHE") or platformdirs.user_cache_dir("partwise"))


def shipped_models() -> dict[str, Path]:
    """The built-in models by name. A wheel holds them inside the package, a checkout beside it."""
    packaged = PACKAGE / "checkpoints"
    root = packaged if packaged.is_dir() else PACKAGE.parents[1] / "checkpoints"
    return {card.parent.name: card.parent for card in sorted(root.glob("[!.]*/card.json"))}
