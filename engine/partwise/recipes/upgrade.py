"""Recipes of earlier versions, rewritten to mean the same today. One step for each version."""

from collections.abc import Callable
from typing import Any

Table = dict[str, Any]


def _from_version_1(table: Table) -> Table:
    """Version 1 had no [preparation]: it equalised the faces that it found in photos, and never a data set."""
    implied = {"preparation": {"equalise": "found faces"}} if table.get("finder") == "faces" else {}
    return implied | table | {"version": 2}


def _from_version_2(table: Table) -> Table:
    """Version 2 had partition.reuse, which took the concepts of whichever like run the cache held."""
    if isinstance(partition := table.get("partition"), dict):
        table = table | {"partition": {key: value for key, value in partition.items() if key != "reuse"}}
    return table | {"version": 3}


def _from_version_3(table: Table) -> Table:
    """Version 4 only adds keys."""
    return table | {"version": 4}


_STEPS: dict[int, Callable[[Table], Table]] = {1: _from_version_1, 2: _from_version_2, 3: _from_version_3}


def upgrade_recipe(table: Table) -> Table:
    while step := _STEPS.get(table.get("version", 1)):
        table = step(table)
    return table
