"""Readable labels from a data set's own class names."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from partwise.disk.cells import fold
from partwise.errors import PartwiseError

ClassNames = Iterable[str] | Mapping[Any, str]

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


def in_order(given: ClassNames) -> tuple[str, ...]:
    """Another model's class names. A mapping is from each one's number, as Hugging Face's `id2label` is."""
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise PartwiseError(f"The class names must be a list, in the model's order, not a {type(given).__name__}.")
    if isinstance(given, Mapping):
        by_number = {str(number): name for number, name in given.items()}
        if set(by_number) != set(map(str, range(len(by_number)))):
            raise PartwiseError("A mapping must go from each class's number, starting at 0, to its name.")
        given = [by_number[str(number)] for number in range(len(by_number))]
    return tuple(map(str, given))


def first_synonym(name: str) -> str:
    """ImageNet's "tench, Tinca tinca" and "great_white_shark" are "tench" and "great white shark"."""
    return name.partition(",")[0].replace("_", " ").strip() or name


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
