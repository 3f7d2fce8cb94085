"""Different photos that give each other away: those of one individual, and the frames of one burst or video.

A score is honest only if each such group lies on one side of every split.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

import numpy as np

from partwise.data.listing import Entry, Listing, some_of
from partwise.data.sample import DETAIL_SIDE, Sample, thumbnails
from partwise.data.splits import Splits, by_class

FEWEST_GROUPS = 3  # in a class: one for each split
SHIFT = DETAIL_SIDE // 4  # the furthest that the camera may pan between two frames
BURST = 0.6  # of the way from two photos' usual correlation with their class to a perfect one
MATCH, FIXED_CAMERA = 0.8, 0.6  # correlations: one that is not usual; and a usual one at which likeness says nothing
PAIRS, NEIGHBOURS = 5_000, 8  # all pairs of a small class are compared, and of a large one, neighbours by name
_INDIVIDUAL = re.compile(
    r"(individual|patient|subject|participant|person|lesion|animal|specimen|sample|tree|plant|case|study|exam|slide"
    r"|video|clip|scene|seq|sequence|burst|session|encounter|event|observation|group|object|item|product)"
    r"(id|no|nr|num|number|name|code|uid)?"
)


def is_individuals_id(header: str) -> bool:
    """`tree` may well hold the classes, but hardly `tree_id`."""
    return bool((match := _INDIVIDUAL.fullmatch(re.sub(r"[\W_]", "", header))) and match[2] == "id")


def individuals_column(columns: Mapping[str, Sequence[str]], labels: Sequence[str]) -> str | None:
    """The coarsest that is called so, or that is an ID whose values each keep to one class."""
    counts = {}
    for name, cells in columns.items():
        pairs = [(cell, label) for cell, label in zip(cells, labels, strict=True) if cell and label]
        values = {cell for cell, _ in pairs}
        is_nested = name.endswith("id") and len(set(pairs)) == len(values)
        is_plentiful = max(Counter(label for _, label in set(pairs)).values(), default=0) >= FEWEST_GROUPS
        if (
            (is_nested or _INDIVIDUAL.fullmatch(re.sub(r"[\W_]", "", name)))
            and is_plentiful
            and len(values) < len(pairs)
        ):
            counts[name] = len(values)
    return min(counts, key=counts.__getitem__, default=None)


def grouped_by_folders(listing: Listing) -> Listing:
    """Where no table names individuals, a class's folders do: `sick/anna`, `anna/sick`, or `anna` with a table."""
    if any(entry.group for entry in listing.entries):
        return listing
    members = defaultdict(list)
    group_of: dict[str, str] = {}
    for entry in listing.entries:
        members[entry.class_name, entry.split].append(entry)
    for own in members.values():
        places = {entry.name: _folders(entry) for entry in own}
        for depth in range(1, 1 + max(map(len, places.values()))):
            found = {name: "/".join(steps[:depth]) for name, steps in places.items() if len(steps) >= depth}
            if len(set(found.values())) >= FEWEST_GROUPS:
                group_of |= found
                break
    if len(set(group_of.values())) == len(group_of):
        return listing
    entries = [entry._replace(group=group_of.get(entry.name, "")) for entry in listing.entries]
    folders = set(group_of.values())
    said = f"The photos of each of {len(folders):,} folders, such as {min(folders)}/, stay together."
    return listing._replace(entries=entries, reading=f"{listing.reading} {said}")


def _folders(entry: Entry) -> list[str]:
    return [step for step in PurePosixPath(entry.name).parent.parts if step != entry.class_name]


def with_bursts(samples: Sequence[Sample]) -> tuple[list[Sample], str]:
    """The samples, with the frames of each burst in one group; and a sentence on those bursts, if there are any."""
    from scipy.cluster.hierarchy import DisjointSet

    key = {sample.name: sample.group or f"burst {sample.name}" for sample in samples}
    groups, joined = DisjointSet(key.values()), []
    for members in by_class(sorted(samples, key=lambda sample: sample.name)).values():
        for first, second in _same_scenes(thumbnails(members, DETAIL_SIDE)):
            if groups.merge(key[members[first].name], key[members[second].name]):
                joined += [members[first].name, members[second].name]
    bursts = {groups[key[name]] for name in joined}
    grouped = [s.relabelled(s.label, groups[key[s.name]]) if groups[key[s.name]] in bursts else s for s in samples]
    if not bursts:
        return grouped, ""
    scenes = "one scene" if len(bursts) == 1 else f"{len(bursts):,} scenes"
    example = " and ".join(joined[:2])
    return grouped, f"{len(set(joined)):,} photos, such as {example}, are shots of {scenes}, and stay together."


def straddling(splits: Splits, classes: Sequence[str]) -> str:
    """A sentence on the groups that could not be kept together, if there are any."""
    trained = {sample.group for sample in splits["train"]} - {""}
    if not (leaked := [sample for sample in splits["test"] if sample.group in trained]):
        return ""
    names = some_of(sorted({classes[sample.label] for sample in leaked}))
    return (
        f"But in {names}, training has seen the scene or the individual of {len(leaked):,} of the test photos, "
        "which flatters the score. Test on other ones."
    )


def _same_scenes(pictures: np.ndarray) -> list[list[int]]:
    """The pairs that match, at their best shift, far better than either picture usually matches its class."""
    count = len(pictures)
    near = range(1, min(max(NEIGHBOURS, PAIRS // count), count // 2) + 1)
    offsets = sorted({*near, *(count * step // NEIGHBOURS for step in range(NEIGHBOURS))} - {0})
    if not offsets:
        return []
    partners = (np.arange(count)[:, None] + offsets) % count  # (pictures, offsets), as are the scores
    scores = _correlations(pictures, partners)
    usual = np.ma.median(np.ma.masked_greater(scores, MATCH), axis=1).filled(np.nan)
    usual = np.fmax(usual[:, None], usual[partners])
    rows, columns = np.nonzero((usual < FIXED_CAMERA) & (scores > usual + BURST * (1 - usual)))
    return np.column_stack([rows, partners[rows, columns]]).tolist()


def _correlations(pictures: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """The best normalised cross-correlation of fine detail. Faint detail counts as much as an outline does."""
    from scipy.fft import irfft2, rfft2
    from scipy.ndimage import gaussian_filter

    def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
        return gaussian_filter(values.astype(np.float32), (0, sigma, sigma))

    def at_shifts(spectra: np.ndarray) -> np.ndarray:
        return irfft2(spectra, padded)[:, shifts][:, :, shifts]

    padded, shifts = (DETAIL_SIDE + SHIFT,) * 2, np.arange(-SHIFT, SHIFT + 1)
    detail = blurred(pictures, 0.7) - blurred(pictures, 1.5)
    detail /= np.sqrt(blurred(detail**2, 2)) + 0.3
    detail *= np.pad(np.ones((DETAIL_SIDE - 4,) * 2, np.float32), 2)  # any two frames round a photo match
    spectra = rfft2(detail, padded)
    overlap = at_shifts(rfft2(detail**2, padded) * rfft2(np.ones_like(detail[0]), padded).conj())
    lengths = np.sqrt(overlap.clip(1e-3))  # of the part of each picture that overlaps, at each shift
    lengths /= np.outer(*[1 - abs(shifts) / DETAIL_SIDE] * 2) ** 0.125  # a small overlap matches more easily by chance
    scores = (
        at_shifts(spectra * spectra[other].conj()) / (lengths * lengths[other, ::-1, ::-1]) for other in partners.T
    )
    return np.column_stack([score.max(axis=(1, 2)) for score in scores])
