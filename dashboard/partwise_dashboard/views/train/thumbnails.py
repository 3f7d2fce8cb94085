"""Rows of small pictures, by which a user sees that a class holds what they meant."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ImageOps

from partwise.images import PhotoError, load_photo
from partwise_dashboard.widgets import blocks

PER_STRIP, SIDE = 6, 96

Source = Path | bytes | np.ndarray


def strip(sources: Sequence[Source]) -> str:
    """HTML, with pictures from all through the class."""
    some = sources[:: max(len(sources) // PER_STRIP, 1)][:PER_STRIP]
    pictures = "".join(f'<img src="{url}" alt="">' for url in map(_thumbnail, some) if url)
    return f'<div class="train-strip">{pictures}</div>'


def count(photos: int) -> str:
    return f"{photos:,} photo{'s' * (photos != 1)}"


def _thumbnail(source: Source) -> str | None:
    try:
        name = (source, source.stat().st_mtime_ns if isinstance(source, Path) else 0, "strip")
        return blocks.drawn(name, lambda: ImageOps.fit(load_photo(source, 2 * SIDE), (SIDE, SIDE)))
    except (PhotoError, OSError):  # removed since it was listed
        return None
