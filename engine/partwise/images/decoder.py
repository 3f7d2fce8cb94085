"""Decoding a photo, at no more than the size that is asked for."""

import contextlib
import hashlib
import io
import threading
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from partwise.images import deep_colour, formats
from partwise.images.limits import MAX_PIXELS, PhotoError, check_decoder_memory, check_size
from partwise.images.pixels import Size, checked_array, shrink, shrink_array
from partwise.images.sources import Photo, check_open, open_stream, reusable

_JPEGS = ("JPEG", "MPO")
_END_OF_JPEG = b"\xff\xd9"
_LARGE_PIXELS = 16_000_000
_one_large_photo = threading.Lock()  # so that many uploads at once cost the memory of one


def load_photo(photo: Photo, longest: int = 1024) -> Image.Image:
    """A new, upright RGB image without metadata, shrunk so that no side exceeds `longest`."""
    try:
        source = reusable(photo)
        if isinstance(source, Image.Image):
            return _from_image(source, longest)
        if isinstance(source, np.ndarray):
            array = checked_array(source)
            return shrink_array(array, _fit((array.shape[1], array.shape[0]), longest))
        with open_stream(source) as stream:
            return _from_file(stream, longest)
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError(f"The photo is over the limit of {MAX_PIXELS / 1e6:.0f} megapixels.") from error
    except MemoryError as error:
        raise PhotoError("There is not enough free memory to decode the photo.") from error
    except Exception as error:  # on bad bytes, decoders raise anything from SyntaxError to struct.error
        raise PhotoError(formats.DAMAGED) from error


def _from_image(image: Image.Image, longest: int) -> Image.Image:
    check_size(*image.size)
    if formats.marks_raw(getattr(image, "tag_v2", {})):
        raise PhotoError(formats.RAW)
    with _turn_of(image, longest):
        check_open(image)
        return _turn_upright(shrink(image, _fit(image.size, longest)), _orientation(image))


def _from_file(stream: IO[bytes], longest: int) -> Image.Image:
    with formats.identify(stream) as image:
        check_size(*image.size, decoded_whole=image.format not in _JPEGS)
        check_decoder_memory(image)
        size, is_deep = _fit(image.size, longest), deep_colour.is_deep(image, stream)
        draft = image.draft(None, size) if size != image.size else None
        with _turn_of(image, longest):
            try:
                image.load()
            except (OSError, ValueError, SyntaxError, RuntimeError, EOFError) as error:
                if image.format not in _JPEGS or (mended := _with_end_marker(stream)) is None:
                    raise PhotoError(formats.why_undecodable(stream)) from error
            else:
                small, orientation = shrink(image, size, draft[1] if draft else None), _orientation(image)
                again = is_deep and deep_colour.was_misread(image)
                Image.Image.close(image)  # frees the pixels within this turn; the file's own would close the stream
                return _turn_upright((again and deep_colour.decode(stream, size)) or small, orientation)
    return _from_file(io.BytesIO(mended), longest)


def _fit(size: Size, longest: int) -> Size:
    scale = min(1.0, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _turn_of(image: Image.Image, longest: int) -> contextlib.AbstractContextManager[object]:
    """A progressive JPEG is held whole, however small its draft."""
    is_large = image.width * image.height > _LARGE_PIXELS or (
        "progressive" in image.info and max(image.size) >= longest
    )
    return _one_large_photo if is_large else contextlib.nullcontext()


def _with_end_marker(stream: IO[bytes]) -> bytes | None:
    """The JPEG made whole, if that marker is all it lacks.

    Given the marker, a decoder fills in whatever is missing. But if nothing is, no bytes before it change a pixel.
    """
    stream.seek(0)
    contents = stream.read()
    if contents.endswith(_END_OF_JPEG):
        return None
    pictures = set()
    for filler in (b"\0" * 250, bytes(range(0, 250))):
        with Image.open(io.BytesIO(contents + filler + _END_OF_JPEG), formats=["JPEG"]) as image:
            image.draft(None, _fit(image.size, 2048))
            pictures.add(hashlib.sha256(image.tobytes()).digest())
    return contents + _END_OF_JPEG if len(pictures) == 1 else None


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation left to apply after decoding. A broken tag is no reason to refuse good pixels."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        return 1


def _turn_upright(image: Image.Image, orientation: int) -> Image.Image:
    if orientation != 1:
        image.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(image, in_place=True)
    return image
