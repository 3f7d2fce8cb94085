"""Reading a recipe's file, and saying what is wrong with it."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from partwise.disk.folders import PACKAGE
from partwise.errors import PartwiseError
from partwise.recipes.schema import VERSION, Recipe, Section


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted((PACKAGE / "recipes").glob("*.toml"))}


def load_recipe(name: str) -> Recipe:
    """A built-in recipe, or a TOML file. A file may start from a built-in one with `base = "name"`."""
    table = _read(built_in().get(name, Path(name)))
    if isinstance(version := table.get("version"), int) and version > VERSION:
        raise PartwiseError(f"The recipe {name} has version {version}, which needs a newer Partwise.")
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        faults = " ".join(_describe(fault) for fault in error.errors())
        raise PartwiseError(f"In the recipe {name}: {faults}") from error


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise PartwiseError(f"There is no recipe or file {str(path)!r}. {_nearest(str(path), list(built_in()))}")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PartwiseError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    if (base := table.pop("base", None)) is None:
        return table
    if str(base) not in built_in():
        raise PartwiseError(f"In {path}, base = {base!r} is not built in. {_nearest(str(base), list(built_in()))}")
    merged = _read(built_in()[base])
    for key, value in table.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    return merged


def _describe(fault: Mapping[str, Any]) -> str:
    place = [part for part in fault["loc"] if isinstance(part, str)]
    if not place:
        return f"{fault['ctx']['error']}."
    key = ".".join(place)
    section: Any = Recipe.model_fields[place[0]].annotation if len(place) > 1 else Recipe
    if fault["type"] == "extra_forbidden":
        own = [".".join([*place[:-1], field]) for field in section.model_fields]
        elsewhere = [known for known in _keys() if known.endswith(f".{place[-1]}")]
        return f"{key} is not a key. {_nearest(key, elsewhere or own)}"
    if fault["type"] == "literal_error":
        choices = [str(choice) for choice in get_args(section.model_fields[place[-1]].annotation)]
        return f"{key} cannot be {fault['input']!r}. {_nearest(str(fault['input']), choices)}"
    return f"{key} cannot be {fault['input']!r}: {fault['msg'].replace('Input', 'it')}."


def _keys() -> list[str]:
    sections = {name: value for name, value in Recipe() if isinstance(value, Section)}
    return [f"{name}.{key}" for name, section in sections.items() for key in type(section).model_fields]


def _nearest(word: str, choices: list[str]) -> str:
    return f"Did you mean {difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0)[0]}?"
