"""The paper's Fig. 5 for every species: does the gate listen to the part that marks the species out?"""

import numpy as np

from partwise.data import Annotations
from partwise.evaluation.confidence import Tally
from partwise.evaluation.report import Trait, Traits

PER_CONCEPT = 2
PER_CLASS = 3
CLEAR_GAP = 25  # points
# An attribute such as has_bill_shape names its part. These parts go by another name among the keypoints.
KEYPOINT_OF = {
    "bill": "beak",
    "head": "crown",
    "upperparts": "back",
    "underparts": "belly",
    "upper": "tail",
    "under": "tail",
}

Difference = tuple[str, tuple[int, int]]  # a trait, and in what percent of each class's photos people saw it


def species_traits(annotations: Annotations, keypoint_counts: np.ndarray, class_weights: np.ndarray) -> Traits:
    """keypoint_counts: (concepts + 1, keypoints). class_weights: (classes, concepts)."""
    concept_at = {
        name.split()[-1]: int(concept)
        for name, concept in zip(annotations.keypoint_names, keypoint_counts[:-1].argmax(axis=0), strict=True)
    }
    parts = [name.split("::")[0].split("_")[1] for name in annotations.attribute_names]
    concept_of = np.array([concept_at.get(KEYPOINT_OF.get(part, part), -1) for part in parts])
    seen = annotations.class_attributes / 100
    unusual = seen - seen.mean(axis=0)
    concepts = sorted(set(concept_of) - {-1})
    # (classes, concepts, PER_CONCEPT): the attributes of each concept that most set each class apart
    top = np.stack(
        [np.where(concept_of == k, -unusual, np.inf).argsort(axis=1)[:, :PER_CONCEPT] for k in concepts],
        axis=1,
    )
    marked = np.take_along_axis(unusual[:, None], top, axis=2).mean(axis=2)
    agreed, chance = top_agreement(marked, class_weights[:, concepts])
    agreement, low, high = Tally(agreed, len(seen)).estimate
    by_class = [
        [
            Trait(text=_readable(annotations.attribute_names[a]), concept=concept_of[a], share=seen[label, a])
            for a in attributes.ravel()
        ]
        for label, attributes in enumerate(top)
    ]
    return Traits(
        by_class=by_class,
        agreement=agreement,
        interval=(low, high),
        chance=chance,
        attributes=list(zip(map(_readable, annotations.attribute_names), concept_of.tolist(), strict=True)),
        percent=annotations.class_attributes.round().astype(int).tolist(),
    )


def differences(traits: Traits, first: int, second: int) -> list[Difference]:
    """The traits in which two classes differ most: some of the first's, then some of the second's.

    A colour that covers a whole bird is listed once, where it differs most. Earlier reports give none.
    """
    if not traits.percent:
        return []
    pair = np.array([traits.percent[first], traits.percent[second]])
    found = []
    for gaps in (pair[0] - pair[1], pair[1] - pair[0]):
        by_value: dict[str, Difference] = {}
        for attribute in (-gaps).argsort(kind="stable")[: (gaps >= CLEAR_GAP).sum()]:
            text, (one, other) = traits.attributes[attribute][0], pair[:, attribute].tolist()
            by_value.setdefault(text.partition(": ")[2], (text, (one, other)))
        found += list(by_value.values())[:PER_CLASS]
    return found


def top_agreement(first: np.ndarray, second: np.ndarray) -> tuple[int, float]:
    """In how many rows the same column stands out most from the other rows, and the share if rows were shuffled."""
    a, b = (((table - table.mean(axis=0)) / (table.std(axis=0) + 1e-12)).argmax(axis=1) for table in (first, second))
    return int((a == b).sum()), float((a[:, None] == b).mean())


def _readable(attribute: str) -> str:
    return attribute.removeprefix("has_").replace("::", ": ").replace("_", " ").replace("color", "colour")
