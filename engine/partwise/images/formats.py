"""Telling what a file is from its contents, and why it cannot be decoded."""

import io
import re
from typing import IO

import pillow_heif
from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from partwise.images import tiff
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
UNUSUAL = "The file is a kind of {} that cannot be decoded here: save it as a JPEG or PNG first."
RAW = "The file is a camera's RAW file, which cannot be decoded here: export it as a JPEG first."

# Canon's CR2, CR3 and CRW; Olympus; Panasonic; Fujifilm; Sigma; Minolta. Other makers write a plain TIFF header.
_RAW_START = re.compile(
    rb"II\*\0.{4}CR\x02|.{4}ftypcrx |II.{4}HEAPCCDR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|FOVb|\0MRM", re.DOTALL
)
_HEIF_BRAND = re.compile(rb".{4}ftyp(avi[fs]|hei[cxms]|hev[cxms]|m[is]f1)", re.DOTALL)
_BIG_ENDIAN_BIGTIFF = b"MM\0+"  # which Pillow misreads
_MAX_BOXES = 1000

pillow_heif.register_heif_opener()


def identify(stream: IO[bytes]) -> Image.Image:
    """Read the header only."""
    start = _start(stream)
    if _RAW_START.match(start) or (_is_tiff(start) and tiff.is_raw(stream)):
        raise PhotoError(RAW)  # Pillow would open its preview
    try:
        image = Image.open(stream, formats=list(FORMATS))
    except (Image.DecompressionBombError, MemoryError):
        raise
    except Exception as error:
        known = not isinstance(error, UnidentifiedImageError) or _has_known_start(start)
        raise PhotoError(why_undecodable(stream, identified=False) if known else _why_unknown(start)) from error
    tiff.skip_previews(image)
    return image


def why_undecodable(stream: IO[bytes], identified: bool = True) -> str:
    start = _start(stream)
    if start.startswith(_BIG_ENDIAN_BIGTIFF) or (_is_tiff(start) and tiff.is_unusual(stream, identified)):
        return UNUSUAL.format("TIFF")
    if _HEIF_BRAND.match(start) and _has_all_its_boxes(stream):
        return UNUSUAL.format("AVIF" if b"avi" in start[8:] else "HEIF")
    return DAMAGED


def _why_unknown(start: bytes) -> str:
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


def _has_all_its_boxes(stream: IO[bytes]) -> bool:
    """AVIF and HEIF are a row of boxes, each led by its length and name. In a whole file they end where it does."""
    length, position = stream.seek(0, io.SEEK_END), 0
    names: list[bytes] = []
    while position < length and len(names) < _MAX_BOXES:
        stream.seek(position)
        header = stream.read(16)
        size = int.from_bytes(header[:4])
        position += int.from_bytes(header[8:]) if size == 1 else size or length - position
        names.append(header[4:8])
    return position == length and b"mdat" in names
