"""Segmentation masks, which exports put beside their photos. Trained on, they would pass for photos of the class."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath

import numpy as np

from partwise.data.sample import Sample, in_threads

_MASK_WORD = re.compile(r"mask|(?<![a-z])(seg(mentation)?s?|gt|ground.?truth|trimaps?)(?![a-z])", re.IGNORECASE)
_TONE_STEP = 8  # which absorbs most of a JPEG's ringing
_FEW_TONES, _FLAT_SHARE = 3, 0.8  # beside its ground, that many tones fill this share of a mask


def find_masks(samples: Sequence[Sample]) -> dict[str, str]:
    """The cause for each, by name. A mask is named after a photo of its class, and has a few flat tones, unlike it.

    So a data set of drawings, which are all flat, keeps them.
    """
    pairs, is_flat = dict(_named_after(samples)), cache(_is_flat)
    found = in_threads(lambda sample: is_flat(sample) and not all(map(is_flat, pairs[sample])), list(pairs))
    return {sample.name: "The image is a mask, not a photo." for sample, mask in zip(pairs, found, strict=True) if mask}


def _named_after(samples: Sequence[Sample]) -> Iterator[tuple[Sample, list[Sample]]]:
    """`7.png` and `7_outline.png` with `7.jpg` beside them; `masks/7.png` with some photos of its class."""
    by_stem, plain = defaultdict(list), defaultdict(list)
    for sample in samples:
        by_stem[sample.label, _stem(sample)].append(sample)
        if not _MASK_WORD.search(sample.name):
            plain[sample.label].append(sample)
    for sample in samples:
        stem = _stem(sample)
        ends = [len(stem), *(mark.start() for mark in re.finditer(r"[-_. ](?=[^/]*$)", stem))]
        others = [other for end in ends for other in by_stem.get((sample.label, stem[:end]), ()) if other != sample]
        if _MASK_WORD.search(sample.name):
            others = others or plain[sample.label][:3]
        if others:
            yield sample, others


def _stem(sample: Sample) -> str:
    return sample.name.removesuffix(PurePosixPath(sample.name).suffix)


def _is_flat(sample: Sample) -> bool:
    tones = np.asarray(sample.image().convert("L")) // _TONE_STEP
    _, *counts = sorted(np.bincount(tones.ravel()), reverse=True)
    return sum(counts[:_FEW_TONES]) >= _FLAT_SHARE * sum(counts)
