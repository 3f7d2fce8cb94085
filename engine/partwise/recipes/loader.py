"""Reading a recipe's file, of any version, and saying what is wrong with it."""

import difflib
import logging
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from partwise.disk.folders import PACKAGE
from partwise.errors import PartwiseError
from partwise.recipes.schema import VERSION, BackboneSettings, Recipe, Section, TuningStage
from partwise.recipes.unused import mismatches

log = logging.getLogger(__name__)


def built_in(version: int = VERSION) -> dict[str, Path]:
    """The built-in recipes as they were in that version, which is what `base` means in a file of that version."""
    folders = ["", *(f"v{older}" for older in range(VERSION - 1, version - 1, -1))]  # each holds what differed then
    return {path.stem: path for folder in folders for path in sorted((PACKAGE / "recipes" / folder).glob("*.toml"))}


def load_recipe(name: str) -> Recipe:
    """A built-in recipe, or a TOML file. A file may start from a built-in one with `base = "name"`."""
    own = _read(built_in().get(name, Path(name)))
    version = own.setdefault("version", 1)
    if version not in range(1, VERSION + 1):
        newer = isinstance(version, int) and version > VERSION
        cause = "needs a newer Partwise" if newer else f"does not exist; write version = {VERSION}"
        raise PartwiseError(f"The recipe {name} has version {version!r}, which {cause}.")
    try:
        recipe = Recipe.model_validate(upgrade_recipe(_on_its_base(own, name)))
    except ValidationError as error:
        faults = " ".join(_describe(fault) for fault in error.errors())
        raise PartwiseError(f"In the recipe {name}: {faults}") from error
    if faults := " ".join(mismatches(recipe, own)):
        if version > 1:
            raise PartwiseError(f"In the recipe {name}: {faults}")
        log.warning("Warning: in the recipe %s, %s", name, faults)
    return recipe


def upgrade_recipe(table: dict[str, Any]) -> dict[str, Any]:
    """One of an earlier version, rewritten to mean the same today."""
    version = table.get("version", 1)
    if version == 1 and table.get("finder") == "faces":  # it equalised the faces that it found, and never a data set
        table = {"preparation": {"equalise": "found faces"}} | table
    if version in (1, 2) and isinstance(partition := table.get("partition"), dict):
        # `reuse` took the concepts of whichever like run the cache held.
        table = table | {"partition": {key: value for key, value in partition.items() if key != "reuse"}}
    return table | {"version": VERSION} if version in range(1, VERSION) else table


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise PartwiseError(f"There is no recipe or file {str(path)!r}. {_nearest(str(path), list(built_in()))}")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PartwiseError(f"{path} is not valid TOML in UTF-8: {error}.") from error


def _on_its_base(own: dict[str, Any], name: str) -> dict[str, Any]:
    if "base" not in own:
        return own
    base, bases = str(own["base"]), built_in(int(own["version"]))
    if base not in bases:
        raise PartwiseError(f"In {name}, base = {base!r} is not built in. {_nearest(base, list(bases))}")
    merged = _on_its_base(_read(bases[base]), base)
    if own["version"] == 1:  # which had no such section
        merged.pop("preparation", None)
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(inherited := merged.get(key), dict):
            value = _without_replaced(inherited, value) | value
        merged[key] = value
    del merged["base"]
    return merged


def _without_replaced(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A revision belongs to one backbone, and `epochs` takes the place of stretches."""
    usual_name = inherited.get("name", BackboneSettings().name)
    replaced = {"revision": own.get("name", usual_name) != usual_name, "stretches": "epochs" in own}
    return {key: value for key, value in inherited.items() if not replaced.get(key)}


def _describe(fault: Mapping[str, Any]) -> str:
    place = [part for part in fault["loc"] if isinstance(part, str)]
    if not place:
        return f"{fault['ctx']['error']}."
    key = ".".join(place)
    section: Any = Recipe.model_fields[place[0]].annotation if len(place) > 1 else Recipe
    section = TuningStage if "stretches" in place[:-1] else section
    if fault["type"] == "extra_forbidden":
        own = [".".join([*place[:-1], field]) for field in section.model_fields]
        elsewhere = [known for known in _keys() if known.endswith(f".{place[-1]}")]
        return f"{key} is not a key. {_nearest(key, elsewhere or own)}"
    if fault["type"] == "missing":
        return f"{key} is missing."
    if fault["type"] == "literal_error" and place[-1] in section.model_fields:
        choices = [str(choice) for choice in get_args(section.model_fields[place[-1]].annotation)]
        return f"{key} cannot be {fault['input']!r}. {_nearest(str(fault['input']), choices)}"
    return f"{key} cannot be {fault['input']!r}: {fault['msg'].replace('Input', 'it')}."


def _keys() -> list[str]:
    sections = {name: value for name, value in Recipe() if isinstance(value, Section)}
    return [f"{name}.{key}" for name, section in sections.items() for key in type(section).model_fields]


def _nearest(word: str, choices: list[str]) -> str:
    return f"Did you mean {difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0)[0]}?"
