"""Recipes of earlier versions, rewritten to mean the same today."""

from typing import Any

from partwise.recipes.schema import VERSION


def upgrade_recipe(table: dict[str, Any]) -> dict[str, Any]:
    version = table.get("version", 1)
    if version == 1 and table.get("finder") == "faces":  # it equalised the faces that it found, and never a data set
        table = {"preparation": {"equalise": "found faces"}} | table
    if version in (1, 2) and isinstance(partition := table.get("partition"), dict):
        # `reuse` took the concepts of whichever like run the cache held.
        table = table | {"partition": {key: value for key, value in partition.items() if key != "reuse"}}
    return table | {"version": VERSION} if version in range(1, VERSION) else table
