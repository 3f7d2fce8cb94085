"""Which values of a deep image are black and white. Its type does not say: sensors of 9 to 15 bits all write 16."""

from typing import NamedTuple

import numpy as np

from partwise.images.limits import PhotoError

_WHITES = tuple(2**bits - 1 for bits in range(8, 17))
_OVERSHOOT = 1.25  # of resampling
_STRAY_SHARE = 0.001  # at either end, this many pixels may be hot or dead
_NARROW_GREY, _NARROW_COLOUR = 1 / 4, 1 / 16  # a band under this share of its range is stretched


class Tones(NamedTuple):
    black: float
    white: float

    def to_8_bits(self, values: np.ndarray) -> np.ndarray:
        _check_finite(values)
        scaled = np.subtract(values, self.black, dtype=np.float32)
        scaled *= 255 / (self.white - self.black)
        return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


SIXTEEN_BITS = Tones(0, 65535)


def fit_tones(sample: np.ndarray, any_unit: bool = False) -> Tones:
    """The narrowest usual range that holds the values; or, where they fill little of it, their own band.

    sample: (height, width) or (height, width, 3).
    any_unit: the values may be measurements, such as degrees. In an array, such values are more likely a mistake.
    """
    _check_finite(sample)
    low, high = _band(sample)
    is_float = sample.dtype.kind == "f"
    if low < -0.25 or high > 65535:
        if not any_unit:
            raise PhotoError(f"The pixel values run from {low:g} to {high:g}, not from 0 to 1, 255 or 65,535.")
        return Tones(low, high if high > low else low + 1)
    if sample.dtype.kind in "bf" and high <= _OVERSHOOT:
        return Tones(0, 1)
    if not is_float and high > 257 and not (sample.astype(np.uint16) % 257).any():  # 8 bits, widened
        return SIXTEEN_BITS
    white = next(white for white in _WHITES if high <= white * (_OVERSHOOT if is_float or white == 255 else 1))
    is_narrow = 0 < high - low < white * (_NARROW_GREY if sample.ndim == 2 else _NARROW_COLOUR)
    return Tones(low, high) if is_narrow and (high > 255 or (any_unit and is_float)) else Tones(0, white)


def fit_opacity(alpha: np.ndarray) -> Tones:
    """Opaque is often 65,535 beside colours of 12 bits, or 1 beside colours up to 255."""
    opaque = float(alpha.max())
    ranges = (1, *_WHITES) if alpha.dtype.kind in "bf" else _WHITES
    return Tones(0, next((white for white in ranges if opaque <= white * _OVERSHOOT), opaque))


def _band(sample: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value, leaving out a few that lie far from all the rest."""
    values = np.sort(sample, axis=None).astype(np.float64)
    strays = max(round(_STRAY_SHARE * len(values)), *sample.shape[2:], 1)
    low, high = values[strays], values[-1 - strays]
    reach = (high - low) / 2 or np.inf
    near = values[(low - reach <= values) & (values <= high + reach)]
    return float(near[0]), float(near[-1])


def _check_finite(values: np.ndarray) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise PhotoError("Some pixel values are NaN or infinite.")
