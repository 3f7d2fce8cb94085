"""Image recognition that decides by looking at parts.

import partwise

explanation = partwise.load("birds").explain("mallard.jpg")
print(explanation.label, explanation.to_json()["concepts"])
"""

import importlib
import os
from typing import TYPE_CHECKING

from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from partwise.explain.explanation import Explanation
    from partwise.explain.model import Model

__version__ = "0.1.0"
__all__ = ["Explanation", "Model", "PartwiseError", "load"]


def load(model: str | os.PathLike[str]) -> "Model":
    """A built-in model ("birds" or "faces"), or the folder that `partwise train` wrote."""
    from partwise.checkpoint.card import find_model

    folder = find_model(model)
    from partwise.explain.model import Model

    return Model(folder)


def __getattr__(name: str) -> object:
    """The two classes bring torch with them, so they are imported when first asked for."""
    if name in ("Explanation", "Model"):
        return getattr(importlib.import_module(f"partwise.explain.{name.lower()}"), name)
    raise AttributeError(f"module 'partwise' has no attribute {name!r}")
