"""Readable labels from a data set's own class names."""

import re
from collections import Counter
from collections.abc import Sequence

from partwise.disk.tables import fold

# CUB drops the possessive from birds that are named after a person.
_EPONYMS = re.compile(
    r"^(Anna|Baird|Bewick|Brandt|Brewer|Clark|Forster|Harris|Heermann|Henslow|Le Conte|Lincoln|Nelson"
    r"|Scott|Swainson|Wilson)s? "
)
_IRREGULAR_BIRDS = {
    "Artic_Tern": "Arctic Tern",
    "Chuck_will_Widow": "Chuck-will's-widow",
    "Whip_poor_Will": "Whip-poor-will",
}


def plain_words(name: str) -> str:
    """A class's name as it is compared: in any case, and with any separator between its words."""
    return " ".join(fold(name).replace("_", " ").replace("-", " ").split())


def readable_labels(classes: Sequence[str]) -> tuple[str, ...]:
    """One distinct label per class. Classes that would read alike keep their own names."""
    labels = [_readable(name) for name in classes]
    uses = Counter(labels)
    return tuple(
        label if label and uses[label] == 1 and label not in classes else name
        for name, label in zip(classes, labels, strict=True)
    )


def _readable(name: str) -> str:
    if cub_style := re.fullmatch(r"\d{3}\.([A-Z][A-Za-z_]+)", name):
        return _bird(cub_style[1])
    words = " ".join(name.replace("_", " ").split())
    return words[:1].upper() + words[1:] if words.islower() else words


def _bird(name: str) -> str:
    """In a bird's name, a word in lower case is the end of a compound: Black-footed Albatross."""
    words = re.sub(r"_(?=[a-z])", "-", name).replace("_", " ")
    return _IRREGULAR_BIRDS.get(name) or _EPONYMS.sub(r"\1's ", words)
