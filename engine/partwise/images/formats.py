"""Telling what a file is from its contents, and why it cannot be decoded."""

import contextlib
import re
from collections.abc import Mapping
from typing import IO, Any

import pillow_heif
from PIL import Image, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from partwise.images.limits import PhotoError

# Pillow's name for each format that is read, and its usual endings. Contents decide, never the ending.
FORMATS = {
    "JPEG": ("jpg", "jpeg", "jfif", "mpo"),
    "PNG": ("png",),
    "WEBP": ("webp",),
    "AVIF": ("avif",),
    "HEIF": ("heic", "heif"),
    "TIFF": ("tif", "tiff"),
    "BMP": ("bmp",),
    "GIF": ("gif",),
    "JPEG2000": ("jp2",),
    "PPM": ("ppm", "pgm"),
}
SUFFIXES = tuple(suffix for suffixes in FORMATS.values() for suffix in suffixes)

DAMAGED = "The photo is damaged or cut short."
UNUSUAL = "The file is a kind of {} that cannot be decoded here, or is cut short: save it as a JPEG or PNG first."
RAW = "The file is a camera's RAW file, which cannot be decoded here: export it as a JPEG first."

# Canon's CR2, CR3 and CRW; Olympus; Panasonic; Fujifilm; Sigma; Minolta. Other makers write a plain TIFF header.
_RAW_START = re.compile(
    rb"II\*\0.{4}CR\x02|.{4}ftypcrx |II.{4}HEAPCCDR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|FOVb|\0MRM", re.DOTALL
)
_HEIF_BRAND = re.compile(rb".{4}ftyp(avi[fs]|hei[cxms]|hev[cxms]|m[is]f1)", re.DOTALL)
_SENSOR_DATA = (32803, 34892)  # a TIFF's photometric interpretations: a colour filter array, and linear raw
_MAX_DIRECTORIES = 8  # of a TIFF

pillow_heif.register_heif_opener()
# Pillow knows 16-bit grey in which zero is white in only one byte order.
TiffImagePlugin.OPEN_INFO.setdefault((TiffImagePlugin.MM, 0, (1,), 1, (16,), ()), ("I;16B", "I;16B"))


def identify(stream: IO[bytes]) -> Image.Image:
    """Read the header only."""
    start = _start(stream)
    if _RAW_START.match(start) or (_is_tiff(start) and _is_raw_tiff(stream)):
        raise PhotoError(RAW)  # Pillow would open its preview
    try:
        image = Image.open(stream, formats=list(FORMATS))
    except (Image.DecompressionBombError, MemoryError):
        raise
    except Exception as error:
        known = not isinstance(error, UnidentifiedImageError) or _has_known_start(start)
        raise PhotoError(why_undecodable(stream) if known else _why_unknown(start)) from error
    with contextlib.suppress(EOFError):  # some scanners write a thumbnail as the first page
        while _is_preview(getattr(image, "tag_v2", {})) and image.tell() < _MAX_DIRECTORIES:
            image.seek(image.tell() + 1)
    return image


def why_undecodable(stream: IO[bytes]) -> str:
    """Of TIFF, AVIF and HEIF there are more kinds than the decoders know, so a file that fails may well be sound."""
    start = _start(stream)
    if _is_tiff(start):
        return UNUSUAL.format("TIFF")
    if _HEIF_BRAND.match(start):
        return UNUSUAL.format("AVIF" if b"avi" in start[8:] else "HEIF")
    return DAMAGED


def marks_raw(tags: Mapping[int, Any]) -> bool:
    """TIFF is a container for nearly anything. Its tags tell a camera's RAW file from a picture."""
    hides_the_picture = _is_preview(tags) and Tag.SubIFDs in tags
    return hides_the_picture or Tag.DNGVersion in tags or tags.get(Tag.PhotometricInterpretation) in _SENSOR_DATA


def _is_preview(tags: Mapping[int, Any]) -> bool:
    return tags.get(Tag.NewSubfileType) == 1


def _is_raw_tiff(stream: IO[bytes]) -> bool:
    first = _directory(stream)
    children = first.get(Tag.SubIFDs, ())
    offsets = children[:_MAX_DIRECTORIES] if isinstance(children, tuple) else [children]
    return marks_raw(first) or any(marks_raw(_directory(stream, offset)) for offset in offsets)


def _directory(stream: IO[bytes], offset: int | None = None) -> Mapping[int, Any]:
    """A TIFF's first directory, or the one at `offset`. Empty if it is not to be read."""
    stream.seek(0)
    header = stream.read(16)
    try:
        directory = TiffImagePlugin.ImageFileDirectory_v2(header if header[2] == 43 else header[:8])
        stream.seek(directory.next if offset is None else offset)
        directory.load(stream)
        return dict(directory)
    except Exception:  # as in decoding, bad bytes raise anything
        return {}


def _why_unknown(start: bytes) -> str:
    if start.startswith(b"version https://git-lfs"):
        return "The file is a Git LFS pointer, not the photo itself: fetch it with `git lfs pull`."
    if start.startswith(b"%PDF"):
        return "The file is a PDF, not a photo."
    return "The file is not an image in a supported format, such as JPEG, PNG, HEIC, AVIF, WebP or TIFF."


def _start(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    return stream.read(32)


def _is_tiff(start: bytes) -> bool:
    return start.startswith(tuple(TiffImagePlugin.PREFIXES))


def _has_known_start(start: bytes) -> bool:
    return any(accepts and accepts(start) for _, accepts in (Image.OPEN[name] for name in FORMATS))
