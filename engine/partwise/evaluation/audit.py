"""Does the model cheat? What the check for shortcuts comes to, and that check for a model that is trained already."""

import random
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from partwise.data import Sample
from partwise.evaluation import edits
from partwise.evaluation.confidence import FEW_TESTS
from partwise.evaluation.findings import Audit
from partwise.evaluation.report import Shortcut
from partwise.evaluation.shortcuts import LONGEST, Finding, Judge, Subjects, find_shortcuts, worth_telling

Drawn = TypeVar("Drawn")

IMAGES = 500  # at most
EACH_SIDE = 100
CAMERAS = "colour, brightness, sharpness, grain, fine detail, size and borders"


def draw(samples: Sequence[Drawn], count: int, seed: int = 0) -> tuple[Drawn, ...]:
    """A seeded sample, in the data's order."""
    rows = random.Random(seed).sample(range(len(samples)), min(count, len(samples)))
    return tuple(samples[row] for row in sorted(rows))


def audit(subjects: Subjects, judge: Judge, verdicts: np.ndarray, weights_sha256: str, split: str) -> Audit:
    """The check on more photos than training takes, with changes that should not matter. `verdicts` are the judge's."""
    is_right = verdicts == [sample.label for sample in subjects.samples]
    findings = find_shortcuts(subjects, judge, is_right, EACH_SIDE)
    found = concluded(findings, worth_telling(findings), (), is_right, weights_sha256, split)
    found.method += " Stickers and watermarks are looked for only in training."
    rows = list(draw(range(len(verdicts)), EACH_SIDE))
    for change, edit in edits.HARMLESS.items():
        changed = [Sample("changed photo", 0, np.asarray(edit(subjects.samples[row].image(LONGEST)))) for row in rows]
        found.figures[f"Same verdict after {change}"] = float(np.mean(judge(changed, rows) == verdicts[rows]))
    return found


def concluded(
    findings: Sequence[Finding],
    told: Sequence[Finding],
    marks: Sequence[Shortcut],
    is_right: np.ndarray,
    weights_sha256: str,
    split: str,
) -> Audit:
    """`told` are those of the findings that are worth telling."""
    figures, misleading = {}, [found.trial for found in told if found.misleads]
    for trial, before, after in findings:
        if (followed := (after or before).followed).images:
            figures[f"Verdicts that follow the {trial.cue.name}"] = followed.right / followed.images
    if misleading:
        answer = f"This model goes by the {' and the '.join(trial.cue.name for trial in misleading)}."
    elif not findings:
        answer = "These photos are all of one class, so they cannot show whether it cheats."
    elif untested := [found.trial.cue.name for found in told if found.is_untested and not found.after]:
        answer = f"It may go by the {untested[0]} of its photos."
    elif any(not mark.mended for mark in marks):
        answer = "A mark recurs in one class, and only a person can tell whether it belongs there."
    elif marks or any(found.after for found in told):
        answer = "It had a shortcut, and now ignores it."
    elif is_right.sum() < FEW_TESTS / 2:
        answer = f"Its {is_right.sum()} right verdicts are too few to tell whether it cheats."
    else:
        answer = "No shortcut was found."
    shortcuts = [*(found.shortcut for found in told), *marks]
    method = (
        f"On {len(is_right):,} {split} photos, the classes were compared by {CAMERAS}. Whatever set them apart was "
        "swapped between classes, and so was any background, to see if the right verdicts follow."
    )
    return Audit(
        weights_sha256=weights_sha256,
        split=split,
        images=len(is_right),
        figures=figures,
        method=method,
        conclusion=" ".join([answer, *(shortcut.sentence for shortcut in shortcuts)]),
        shortcuts=shortcuts,
        misled_by=[trial.kind for trial in misleading],
    )
