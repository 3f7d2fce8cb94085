"""CUB's text tables: one record a line, with spaces between the fields."""

from pathlib import Path

import numpy as np

from partwise.data.sample import DataError


def read_names(path: Path) -> dict[int, str]:
    """A table of `<id> <text>`, where the text may hold spaces."""
    names = {}
    for number, line in enumerate(_lines(path), start=1):
        fields = line.split(maxsplit=1)
        if len(fields) == 2 and fields[0].isdecimal():
            names[int(fields[0])] = fields[1].strip()
        elif fields:
            raise DataError(f"{path}, row {number}: expected a number and a value, not {line[:40]!r}.")
    return names


def read_numbers(path: Path, columns: int) -> np.ndarray:
    """A table of numbers, as (rows, columns)."""
    try:
        table = np.loadtxt(_lines(path), ndmin=2)
    except ValueError as error:
        raise DataError(f"{path} is not a table of numbers ({str(error).rstrip('.')}).") from error
    if table.shape[1] != columns:
        raise DataError(f"{path} has {table.shape[1]} columns, not {columns}.")
    return table


def _lines(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text.") from error
    except OSError as error:
        raise DataError(f"{path} cannot be read ({error.strerror}).") from error
    if not text.strip():
        raise DataError(f"{path} is empty.")
    return text.splitlines()
