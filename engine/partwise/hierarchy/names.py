"""Readable names for the forks, derived from the labels under them."""

from collections import Counter
from collections.abc import Sequence

from partwise.hierarchy.tree import Tree

LISTED = 4  # classes, where they form no families


def name_forks(tree: Tree, labels: Sequence[str]) -> tuple[str, ...]:
    """One name per fork, unique among forks and labels. A label's last word is taken as its family."""
    families = Counter(_family(label) for label in labels)
    taken, names = set(labels), []
    for node in range(tree.classes, tree.root + 1):
        under = [labels[leaf] for leaf in tree.leaves(node)]
        name = base = f"All {len(labels)} classes" if node == tree.root else _describe(under, families)
        examples = iter([*(f"with {label}" for label in under), *map(str, range(2, 2 * len(labels) + 2))])
        while name in taken:
            name = f"{base} ({next(examples)})"
        taken.add(name)
        names.append(name)
    return tuple(names)


def _describe(labels: list[str], everywhere: Counter[str]) -> str:
    here = Counter(_family(label) for label in labels)
    (first, count), *others = here.most_common()
    if not others:
        return f"{count} {_plural(first)}"
    groups = [
        _plural(family) if number > 1 else next(label for label in labels if _family(label) == family)
        for family, number in here.most_common(LISTED)
    ]
    if len(here) == 2 or (len(here) <= LISTED and max(everywhere.values()) == 1):
        name = f"{', '.join(groups[:-1])} or {groups[-1]}"
    else:
        name = f"{groups[0]}, {groups[1]} and {len(labels) - count - others[0][1]} more"
    return name[0].upper() + name[1:]


def _family(label: str) -> str:
    return (label.split() or [label])[-1].lower()


def _plural(word: str) -> str:
    if not word.isalpha():
        return f"of kind {word}"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    if word.endswith(("ss", "sh", "ch", "x")):
        return word + "es"
    return word if word.endswith("s") else word + "s"
