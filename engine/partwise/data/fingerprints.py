"""Knowing a picture in another file, by a few bytes that a shared model may hold: they do not show the picture."""

import hashlib

import numpy as np
from PIL import Image

from partwise.data.sample import THUMBNAIL_SIDE, Sample

SKETCH_BYTES = 24
SAME_PICTURE = 28  # bits in which two folded hashes may differ; unrelated pictures differ in about 64
_STEPS = 8  # of a sketch, to one of the 255 tones
_SAME_TONES = 3.5  # the most by which saving a picture afresh, or resizing it, moves a projection of its thumbnail
_HASH_SIDE, _HASH_FREQUENCIES = 32, 16  # so a hash has 256 bits


def sketches(thumbnails: np.ndarray) -> np.ndarray:
    """(images, bytes): random projections of each thumbnail, modulo 32 tones.

    Projections vary by far more than that, so the remainders are noise. Those of two copies still lie close together.
    """
    pixels = THUMBNAIL_SIDE**2
    bits = np.unpackbits(np.frombuffer(hashlib.shake_256(b"partwise").digest(pixels * SKETCH_BYTES // 8), np.uint8))
    directions = np.where(bits, 1, -1).reshape(pixels, SKETCH_BYTES)
    return (thumbnails.reshape(-1, pixels) @ directions * _STEPS // THUMBNAIL_SIDE % 256).astype(np.uint8)


def same_pictures(asked: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Whether each sketch is of one of the known pictures, tones and all. This is stricter than being a near copy."""
    from scipy.spatial import KDTree

    if not (len(asked) and len(known)):
        return np.zeros(len(asked), bool)
    distances, _ = KDTree(known, boxsize=256).query(asked, p=np.inf, distance_upper_bound=_SAME_TONES * _STEPS)
    return np.isfinite(distances)


def perceptual_hash(sample: Sample) -> np.ndarray:
    """pHash: which of the picture's lowest frequencies lie above their median."""
    from scipy.fft import dctn

    grey = sample.image(8 * _HASH_SIDE).convert("L").resize((_HASH_SIDE, _HASH_SIDE), Image.Resampling.LANCZOS)
    lowest = dctn(np.asarray(grey, float))[:_HASH_FREQUENCIES, :_HASH_FREQUENCIES]
    return np.packbits(lowest > np.median(lowest))


def folded(hashes: np.ndarray) -> np.ndarray:
    """A blurred picture can be drawn from a pHash, but not from its halves' exclusive or. This is idempotent."""
    low, high = np.split(hashes, 2, axis=-1)
    return np.concatenate([low ^ high, np.zeros_like(high)], axis=-1)


def hash_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In bits. Either side may have been folded."""
    return np.bitwise_count(folded(first ^ second)).sum(axis=-1)
