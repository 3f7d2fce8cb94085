"""audit.json: whether a model cheats. Needs no torch."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from partwise.checkpoint.card import Card, CheckpointError, read_versioned
from partwise.checkpoint.folder import AUDIT, results_folders
from partwise.checkpoint.upgrade import equivalent_hashes
from partwise.evaluation.report import Shortcut

VERSION = 3
_SCORES = {
    "accuracy": "Score on the photos as they are",
    "painted_out": "Score with the subject painted out",
    "swapped": "Score on another class's background",
    "follows_background": "Names that background's class",
}


class Audit(BaseModel):
    version: Literal[3] = 3
    weights_sha256: str
    split: str
    images: int
    figures: dict[str, float]  # shares, by what they are of
    method: str
    conclusion: str  # a few plain sentences, of which the first can stand alone
    shortcuts: list[Shortcut] = []
    misled_by: list[str] = []  # the kinds of shortcut that the verdicts follow


def _upgraded(audit: dict[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 painted the subject out and swapped its background, and kept only the scores."""
    if audit["version"] > 2:
        return audit
    figures = {test: audit[key]["ours"] for key, test in _SCORES.items() if audit[key]}
    figures |= {"Score by chance": audit["chance"], "Score with equal weights for the gate's": audit["equal_weights"]}
    for change, kept in audit["stability"].items():
        figures[f"Same verdict after {change}"] = kept["verdict"]["ours"]
        figures[f"Same leading part after {change}"] = kept["leading_concept"]
    method = f"On {audit['images']:,} {audit['split']} photos, with {audit['painted_area']:.0%} of each painted out."
    if not audit["swapped"]:
        answer = "These photos could not show whether it goes by the background."
    elif audit["accuracy"]["ours"] - audit["swapped"]["ours"] > 0.1:
        answer = "It leans on the background: it is less accurate on another class's."
    else:
        answer = "It does not go by the background: it is about as accurate on another class's."
    conclusion = f"{answer} Nothing but the background was swapped."
    return audit | {"version": 3, "figures": figures, "method": method, "conclusion": conclusion}


def read_audit(folder: Path, card: Card, users: bool = True) -> Audit | None:
    """The user's latest audit of these weights, if `users`, or else the one that came with the model."""
    homes = [*results_folders(card), folder] if users else [folder]
    for path in filter(Path.is_file, (home / AUDIT for home in homes)):
        try:
            audit = Audit.model_validate(_upgraded(read_versioned(path, VERSION)))
        except (KeyError, TypeError, ValueError) as error:
            raise CheckpointError(f"{path} is damaged. Make it again with `partwise evaluate --audit`.") from error
        if audit.weights_sha256 in equivalent_hashes(card.weights_sha256):
            return audit
    return None
