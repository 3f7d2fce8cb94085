"""Keeping the key under a model's sheet of partitions in step with the concepts' names."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from partwise.charts import pictures
from partwise.checkpoint.folder import SHEET
from partwise.disk.files import write_whole
from partwise.images import encode


def redraw_key(folder: Path, names: Sequence[str]) -> None:
    if not (path := folder / SHEET).is_file():
        return
    with Image.open(path) as stored:
        sheet = stored.convert("RGB")
    key = pictures.sheet([], names)
    sheet.paste(key, (0, sheet.height - key.height))
    write_whole(path, encode(sheet))
