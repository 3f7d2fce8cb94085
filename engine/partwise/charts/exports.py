"""A chart's numbers as a table, and a table as LaTeX."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

Table = Sequence[Mapping[str, object]]

OVERLAY = "overlay"  # the `meta` of a trace that only takes clicks; that of bars is the name of their figure
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "γ": r"$\gamma$", "−": "$-$", "\n": " "}
)


def numbers(figure: go.Figure) -> Table:
    """A row for each point. A place on an axis of names is given as its name."""
    spec = figure.to_plotly_json()
    traces = [trace for trace in figure.data if trace.meta != OVERLAY]
    rows = [row for trace in traces for row in _points(trace, spec["layout"])]
    columns = dict.fromkeys(column for row in rows for column, value in row.items() if value is not None)
    return [{column: row.get(column) for column in columns} for row in rows]


def _points(trace: Any, layout: Mapping[str, Any]) -> Iterator[dict[str, object]]:
    axes = "yxz" if trace.type == "bar" and trace.orientation == "h" else "xyz"  # names come first
    given = {key: trace[key] for key in axes if key in trace and trace[key] is not None}
    count = max(map(len, given.values()), default=0)
    columns: dict[str, Sequence[object]] = {}
    for key, values in ({"x": range(count)} | given if trace.type == "scatter" else given).items():
        axis = trace.colorbar.to_plotly_json() if key == "z" else layout.get(f"{key}axis", {})
        names = dict(zip(axis.get("tickvals", ()), map(as_typed, axis.get("ticktext", ())), strict=False))
        untitled = "name" if names else (trace.meta or "value") if trace.type == "bar" and key == axes[1] else key
        heading = as_typed(axis.get("title", {}).get("text", "")) or untitled
        columns[heading] = [_name_of(value, names) for value in values]
        if f"error_{key}" in trace and (error := trace[f"error_{key}"]).array is not None:
            below = error.array if error.arrayminus is None else error.arrayminus
            columns[f"{heading}, low"] = _ends(values, below, -1)
            columns[f"{heading}, high"] = _ends(values, error.array, 1)
    for point in zip(*columns.values(), strict=True):
        yield {"series": as_typed(trace.name) if trace.name else None} | dict(zip(columns, point, strict=True))


def _ends(values: Sequence[float], reaches: Sequence[float | None], side: int) -> list[float | None]:
    """Of the error bars. An estimate from few answers has none."""
    return [None if reach is None else value + side * reach for value, reach in zip(values, reaches, strict=True)]


def _name_of(value: Any, names: Mapping[Any, str]) -> object:
    """A point may be nudged off its tick, to make room for another."""
    if isinstance(value, str):
        return as_typed(value)
    return names.get(round(value), value) if names and value is not None else value


def as_typed(text: str) -> str:
    """Undoes `theme.plain`, and the wrapping of a long name."""
    return html.unescape(re.sub(r"\s*<br>", " ", text)).strip()


def latex(table: Table) -> str:
    """A `tabular` for the booktabs package. Names lie to the left, and figures to the right."""
    lines = [
        " & ".join(("" if cell is None else str(cell)).translate(_LATEX) for cell in cells) + r" \\"
        for cells in [table[0], *(row.values() for row in table)]
    ]
    columns = zip(*(row.values() for row in table), strict=True)
    sides = "".join("r" if all(re.match(r"\d|$", str(cell or "")) for cell in cells) else "l" for cells in columns)
    body = [r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{sides}}}", *body, r"\end{tabular}", ""])
