"""A table of labels as rows of text, whether it is CSV, JSON or JSON Lines."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from partwise.disk.tables import TableError, read_rows

MAX_TABLE_BYTES = 200_000_000

Grid = list[tuple[int, list[str]]]  # the rows that are not blank, each with its number


def read_grid(path: Path) -> Grid:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise TableError(f"The table is over the limit of {MAX_TABLE_BYTES / 1e6:.0f} MB.")
        if path.suffix.lower() == ".json":
            return _grid(_records(json.loads(path.read_bytes())))
        if path.suffix.lower() == ".jsonl":
            return _grid([json.loads(line) for line in path.read_bytes().splitlines() if line.strip()])
        return list(read_rows(path))
    except (ValueError, RecursionError) as error:
        raise TableError(f"The table is not valid JSON in UTF-8 ({error}).") from error
    except OSError as error:
        raise TableError(f"The table cannot be read ({error.strerror}).") from error


def cell_values(cell: str, column: Collection[str]) -> list[str]:
    """What a cell holds: one value, a list as JSON or Python writes it, or others of its column joined, as in `a|b`."""
    if (cell.startswith("[") and cell.endswith("]")) or re.match(r"""\{["'](choices|label)["']:""", cell):
        try:
            return list(map(str, _flattened(ast.literal_eval(cell))))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return cell[1:-1].split(",")
    parts = re.split(r" *[|;,] *", cell)
    return parts if all(part in column for part in parts) else [cell]


def _flattened(value: Any) -> list[Any]:
    """Label Studio keeps labels under `choices`, and FiftyOne under `label`."""
    if isinstance(value, dict):
        return _flattened(value.get("choices", value.get("label")))
    if isinstance(value, list):
        return [each for item in value for each in _flattened(item)]
    return [] if value is None else [value]


def _records(document: Any) -> list[Any]:
    """From a list of records, `{image: label}`, or FiftyOne's `{"classes": […], "labels": {image: index}}`."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    classes, labels = document.get("classes"), document.get("labels", document)
    if not isinstance(labels, dict):
        return []
    names = {str(index): name for index, name in enumerate(classes)} if isinstance(classes, list) else {}
    records = []
    for image, value in labels.items():
        own = list(map(str, _flattened(value)))
        if names and (strays := [label for label in own if label not in names and label not in names.values()]):
            raise TableError(
                f"The label of {image!r} is {strays[0][:40]}, which is none of the {len(names):,} classes."
            )
        records.append({"image": image, "label": [names.get(label, label) for label in own]})
    return records


def _task(record: dict[str, Any]) -> dict[str, Any]:
    """A task of Label Studio's: its data, and people's answers to each question. Drafts and predictions are none."""
    if not (isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)):
        return record
    given = [annotation for annotation in record["annotations"] if not annotation.get("was_cancelled")]
    answers: dict[str, list[Any]] = defaultdict(list)
    for annotation in [each for each in given if each.get("ground_truth")] or given:
        for result in annotation["result"]:
            for kind, values in result.get("value", {}).items():
                if kind in ("choices", "taxonomy") or kind.endswith("labels"):
                    answers[result.get("from_name", "label")] += [v[-1] if kind == "taxonomy" else v for v in values]
    return record["data"] | answers


def _grid(records: list[Any]) -> Grid:
    try:
        records = [_task(record) for record in records if isinstance(record, dict)]
    except (AttributeError, LookupError, TypeError) as error:
        raise TableError("The table's annotations are not as Label Studio writes them.") from error
    header = list(dict.fromkeys(key for record in records for key in record))
    rows = (["" if record.get(key) is None else str(record[key]).strip() for key in header] for record in records)
    return [(number, cells) for number, cells in enumerate([header, *rows]) if any(cells)]
