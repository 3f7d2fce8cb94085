"""Writes recipe-keys.md from the schema: `make docs`."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from partwise.recipes.schema import FineTuning, Fitting, Recipe, Schedule, Section, TuningStage

PAGE = Path(__file__).with_name("recipe-keys.md")
SHARED = {Schedule: "Keys of a schedule", FineTuning: "Keys of fine-tuning", Fitting: "Keys of a small layer"}
OPENING = """# Recipe keys

This page is generated from [schema.py](../engine/partwise/recipes/schema.py). [Training](training.md#recipes) explains
recipes, and [How it works](method.md) the terms and equations. A built-in recipe may change these defaults.
"""


def meanings(section: type[Section]) -> dict[str, str]:
    """Each key's is the string under it, in the section's class or in one that it inherits from."""
    found = {}
    for each in reversed([base for base in section.__mro__ if issubclass(base, Section)]):
        for key, text in pairwise(ast.parse(inspect.getsource(each)).body[0].body):
            if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[key.target.id] = " ".join(text.value.value.split())
    return found


def table(heading: str, section: type[Section]) -> Iterator[str]:
    """Shared keys stand once, unless this section changes their default."""
    bases = [base for base in SHARED if base is not section and issubclass(section, base)]
    links = " and ".join(f"[{SHARED[base].lower()}](#{SHARED[base].lower().replace(' ', '-')})" for base in bases)
    yield from (f"## {heading}", "", section.__doc__ + f" It also takes the {links}." * bool(bases), "")
    yield from ("| Key | Default | Meaning |", "| --- | --- | --- |")
    meaning = meanings(section)
    for key, field in section.model_fields.items():
        if key in section.__annotations__ and not isinstance(field.default, Section):
            default = "" if field.is_required() or field.default is None else f"`{json.dumps(field.default)}`"
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            listed = f" One of {', '.join(f'`{choice}`' for choice in choices)}." * (len(choices) > 1)
            yield f"| `{key}` | {default} | {meaning[key]}{listed} |"
    yield ""


def page() -> str:
    sections = {f"`[{name}]`": type(value) for name, value in Recipe() if isinstance(value, Section)}
    sections = {"At the top": Recipe, **sections, **{heading: base for base, heading in SHARED.items()}}
    keys = ", ".join(f"`{key}`" for key in TuningStage.model_fields if key != "epochs")
    stretches = f"## `[[tuning.stretches]]`\n\n{TuningStage.__doc__} It needs `epochs`, and takes {keys}.\n"
    tables = (line for heading, section in sections.items() for line in table(heading, section))
    return "\n".join([OPENING, *tables, stretches])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
