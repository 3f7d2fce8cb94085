"""Small photos whose right pixels are known, and files of kinds that Pillow cannot write."""

import io
import struct

import numpy as np
from PIL import Image

RED, GREEN, BLUE, WHITE = (220, 30, 30), (30, 200, 30), (30, 30, 220), (255, 255, 255)
QUARTERS = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8)
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"4d" * 32 + b"\nsize 12345\n"

# How a camera stores an upright scene under each orientation, from the EXIF standard's table.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def scene(width=96, height=64):
    return Image.fromarray(QUARTERS).resize((width, height), Image.Resampling.NEAREST)


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def assert_is_scene(image, size=(96, 64)):
    assert (image.mode, image.size) == ("RGB", size)
    centres = np.asarray(image.resize((2, 2), Image.Resampling.NEAREST), int)
    np.testing.assert_allclose(centres, QUARTERS, atol=12)


def tiff(values, order="<", tags=None, child=None):
    """An uncompressed TIFF, written from the specification. `tags` add or replace; `child` is a SubIFD's tags."""
    values = np.atleast_3d(values)
    height, width, channels = values.shape
    planes = np.moveaxis(values, 2, 0) if (tags or {}).get(284) == 2 else values[None]
    pixels = planes.astype(values.dtype.newbyteorder(order)).tobytes()
    strip = len(pixels) // len(planes)
    usual = {256: width, 257: height, 258: [8 * values.itemsize] * channels, 259: 1, 262: 1 + (channels > 2)}
    usual |= {273: [8 + strip * n for n in range(len(planes))], 277: channels, 278: height, 279: [strip] * len(planes)}
    usual |= {339: [" uif".index(values.dtype.kind)] * channels} | ({338: 2} if channels in (2, 4) else {})

    def directory(entries, start):
        table, extra, end = struct.pack(order + "H", len(entries)), b"", start + 6 + 12 * len(entries)
        for tag, value in sorted(entries.items()):
            numbers = np.atleast_1d(value).astype(order + "u4").tobytes()
            place = numbers if len(numbers) == 4 else struct.pack(order + "I", end + len(extra))
            table += struct.pack(order + "HHI", tag, 4, len(numbers) // 4) + place
            extra += numbers * (len(numbers) > 4)
        return table + bytes(4) + extra

    below = directory(usual | child, 8 + len(pixels)) if child else b""
    first = 8 + len(pixels) + len(below)
    entries = usual | ({330: 8 + len(pixels)} if child else {}) | (tags or {})
    header = {"<": b"II", ">": b"MM"}[order] + struct.pack(order + "HI", 42, first)
    return header + pixels + below + directory(entries, first)
