"""Any tree of classes as a node-and-link drawing, for a page, a saved file or a notebook.

The layout is made here. drawing.js adds the element <partwise-tree>, which zooms and picks the names that have room.
"""

import html
import json
import math
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from PIL import Image, ImageOps

from partwise.hierarchy.tree import Tree
from partwise.images import data_url, encode

HUES = (265.0, 20.0)  # in OKLCH, from blue to red: violet is kept for the lit path
THUMBNAIL = 64  # pixels
TRIM = 0.12  # of each side of a photo, since a subject tends to lie in the middle


def asset(name: str) -> str:
    """A script or a style sheet."""
    return resources.files("partwise.charts").joinpath(name).read_text(encoding="utf-8")


SCRIPT = asset("drawing.js")
STYLE = asset("drawing.css")


def layout(tree: Tree) -> list[dict[str, Any]]:
    """For each node: `y` in rows, between its `top` and `bottom`; `reach`, from 0 at a leaf to 1 at the root; a hue.

    A fork lies in the gap between its two sides, so no link crosses the line on which its name is written.
    """
    sizes, heights, spans, gaps = tree.sizes, [0] * tree.classes, [1.0] * tree.classes, [0.0] * tree.classes
    for left, right in tree.merges:
        gaps.append(0.5 * (math.sqrt(min(sizes[left], sizes[right])) - 1))
        spans.append(spans[left] + gaps[-1] + spans[right])
        heights.append(1 + max(heights[left], heights[right]))
    tops, hues, nodes = {tree.root: 0.0}, {tree.root: HUES}, []
    for node in range(tree.root, -1, -1):
        top, y = tops[node], tops[node] + 0.5
        children = sorted(tree.children(node), key=sizes.__getitem__)
        if children:
            upper, lower = children
            y = top + spans[upper] + gaps[node] / 2
            tops[upper], tops[lower] = top, top + spans[upper] + gaps[node]
            hues[upper], hues[lower] = _split_hues(hues[node], sizes[upper] / sizes[node])
        by_size = ((sizes[node] - 1) / (tree.classes - 1)) ** 0.4
        place = {"y": y, "top": top, "bottom": top + spans[node], "reach": (by_size + heights[node] / heights[-1]) / 2}
        rounded = {name: round(value, 4) for name, value in place.items()}
        nodes.append(rounded | {"children": children, "size": sizes[node], "hue": round(sum(hues[node]) / 2)})
    return nodes[::-1]


def _split_hues(hues: tuple[float, float], share: float) -> tuple[tuple[float, float], tuple[float, float]]:
    """Each side gets a range of hues by its share of the classes. Those between the two go unused."""
    first, last = hues
    step = 0.8 * (last - first)
    return (first, first + step * share), (last - step * (1 - share), last)


def drawing(
    tree: Tree, names: Sequence[str], facts: Sequence[str] = (), sheet: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """What <partwise-tree> draws, as JSON. `names` and `facts` are by node, and `sheet` is a `contact_sheet`."""
    nodes = layout(tree)
    for node, name in zip(nodes, names, strict=True):
        node["name"] = name
    for node, fact in zip(nodes, facts, strict=False):
        node["fact"] = fact
    return {"nodes": nodes, "sheet": sheet}


def contact_sheet(tree: Tree, photos: Mapping[int, Image.Image]) -> dict[str, Any] | None:
    """The classes' photos as one small picture, with each node's cell. A fork shows the class in its middle."""
    if not photos:
        return None
    columns = math.ceil(math.sqrt(len(photos)))
    sheet, cell_of = Image.new("RGB", (columns * THUMBNAIL,) * 2), {}
    for cell, (leaf, photo) in enumerate(photos.items()):
        row, column = divmod(cell, columns)
        sheet.paste(ImageOps.fit(photo, (THUMBNAIL,) * 2, bleed=TRIM), (column * THUMBNAIL, row * THUMBNAIL))
        cell_of[leaf] = cell
    rows, cells = [node["y"] for node in layout(tree)], []
    for node in range(tree.root + 1):
        pictured = sorted((leaf for leaf in tree.leaves(node) if leaf in cell_of), key=rows.__getitem__)
        cells.append(cell_of[pictured[len(pictured) // 2]] if pictured else None)
    return {"url": data_url(encode(sheet, "WEBP", quality=60), "webp"), "columns": columns, "cells": cells}


def lighting(tree: Tree, ends: Sequence[int], notes: Mapping[int, str]) -> dict[str, Any]:
    """The way to the first of `ends` is lit, and the way to a second is dashed. `notes` are by node."""
    return {"paths": [tree.path(end) for end in ends], "notes": {str(node): note for node, note in notes.items()}}


def element(drawn: Mapping[str, Any] | None, lit: Mapping[str, Any] | None = None) -> str:
    """HTML that needs SCRIPT and STYLE on its page. Where scripts do not run, it names the first fork."""
    data, fallback = json.dumps({"drawing": drawn, "lighting": lit}, separators=(",", ":")).replace("<", "\\u003c"), ""
    if nodes := drawn and drawn["nodes"]:
        sides = " and ".join(f"“{nodes[child]['name']}”" for child in nodes[-1]["children"])
        fallback = html.escape(f"{nodes[-1]['name']}: the first fork parts {sides}. Drawing the tree needs scripts.")
    return f'<partwise-tree><script type="application/json">{data}</script><p>{fallback}</p></partwise-tree>'
