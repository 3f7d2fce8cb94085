"""Unpacking a zip that somebody else made. Its index is judged whole before a byte is written."""

import contextlib
import hashlib
import os
import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from partwise.data.files import is_litter
from partwise.data.sample import DataError
from partwise.disk.files import lock_for, patiently, scratch_folder
from partwise.disk.folders import cache_folder

ZIP_SUFFIXES = (".zip", ".tm")  # the second is a Teachable Machine project
MAX_MEMBERS = 200_000
MAX_INDEX_BYTES = 160 * MAX_MEMBERS
MAX_UNPACKED_BYTES = 20_000_000_000
MAX_RATIO = 100  # unpacked to packed, once past SMALL_BYTES; photos hardly shrink, and plain bitmaps about tenfold
SMALL_BYTES = 100_000_000
MAX_DEPTH = 16

Members = dict[PurePosixPath, zipfile.ZipInfo]


def unpacked(path: Path) -> Path:
    """A folder in the cache with the zip's contents. The same zip is unpacked again only if that copy is damaged."""
    with path.open("rb") as stream:
        archive, members = _open(stream, path.name, MAX_UNPACKED_BYTES)
        index = repr([(str(place), info.CRC, info.file_size) for place, info in members.items()])
        home = cache_folder() / "archives" / hashlib.sha256(index.encode()).hexdigest()[:32]
        with lock_for(home):
            if not _is_intact(home / path.name, members):
                shutil.rmtree(home / path.name, ignore_errors=True)
                _extract(archive, members, path.name, home / path.name)
    with contextlib.suppress(OSError):
        os.utime(home)  # the cache drops what was used least lately
    return home / path.name


def _is_intact(folder: Path, members: Members) -> bool:
    try:
        return folder.is_dir() and all(_crc(folder / place) == info.CRC for place, info in members.items())
    except OSError:
        return False


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return crc


def unpack(stream: IO[bytes], name: str, folder: Path, max_bytes: int = MAX_UNPACKED_BYTES) -> None:
    """`folder` is new, and appears whole or not at all. `name` is what messages call the zip."""
    _extract(*_open(stream, name, max_bytes), name, folder)


def _open(stream: IO[bytes], name: str, max_bytes: int) -> tuple[zipfile.ZipFile, Members]:
    """The zip holds nothing but the stream, so it needs no closing."""
    packed = stream.seek(0, os.SEEK_END)
    too_many = f"{name} holds more files than the limit of {MAX_MEMBERS:,}. Unpack it, and give the folder."
    if _index_bytes(stream, packed) > MAX_INDEX_BYTES:
        raise DataError(too_many)
    try:
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise DataError(f"{name} is not a zip file, or was cut short.") from error
    if len(archive.infolist()) > MAX_MEMBERS:
        raise DataError(too_many)
    places = ((_place(info, name), info) for info in archive.infolist())
    members = {place: info for place, info in places if place}
    size = sum(info.file_size for info in members.values())
    if size > max_bytes:
        raise DataError(f"{name} unpacks to {size / 1e9:,.1f} GB, over the limit of {max_bytes / 1e9:g} GB.")
    if size > max(SMALL_BYTES, MAX_RATIO * packed):
        raise DataError(f"{name} unpacks to {size // packed:,} times its size, over the limit of {MAX_RATIO}.")
    return archive, members


def _index_bytes(stream: IO[bytes], length: int) -> int:
    """From the record at the zip's end, because `zipfile` reads all of the index before it tells anything."""
    stream.seek(max(0, length - 2**16 - 22))
    _, mark, record = stream.read().rpartition(b"PK\x05\x06")
    size = int.from_bytes(record[8:12], "little") if mark else 0
    return 0 if size == 0xFFFFFFFF and length < MAX_INDEX_BYTES else min(size, length)


def _place(info: zipfile.ZipInfo, name: str) -> PurePosixPath | None:
    """Where the member goes; None for a folder, a link or litter."""
    written = info.filename
    if not info.flag_bits & 0x800:  # macOS writes UTF-8 and does not say so
        with contextlib.suppress(UnicodeError):
            written = written.encode("cp437").decode()
    place = PurePosixPath(written.replace("\\", "/"))  # as Windows PowerShell writes paths
    if place.is_absolute() or ".." in place.parts or any(PureWindowsPath(step).drive for step in place.parts):
        raise DataError(f"{name} has a path that leaves its folder: {written[:80]!r}.")
    if len(place.parts) > MAX_DEPTH:
        raise DataError(f"{name} has folders more than {MAX_DEPTH} deep.")
    if written.endswith(("/", "\\")) or stat.S_ISLNK(info.external_attr >> 16):
        return None
    if not place.parts or any(map(is_litter, place.parts)):
        return None
    if info.flag_bits & 0x1:
        raise DataError(f"{name} needs a password. Unpack it, and give the folder.")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DataError(f"{name} is compressed by a method other than Deflate. Unpack it, and give the folder.")
    return place


def _extract(archive: zipfile.ZipFile, members: Members, name: str, folder: Path) -> None:
    size = sum(info.file_size for info in members.values())
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        if size > (free := shutil.disk_usage(folder.parent).free):
            raise DataError(f"{name} needs {size / 1e6:,.0f} MB, and {folder.parent} has {free / 1e6:,.0f} MB free.")
        with scratch_folder(folder.parent) as draft:
            (whole := draft / "whole").mkdir()
            for place, info in members.items():
                (whole / place).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(info) as source, (whole / place).open("wb") as target:
                    shutil.copyfileobj(source, target)
            patiently(lambda: whole.rename(folder))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise DataError(f"{name} is damaged ({str(error).rstrip('.') or 'cut short'}).") from error
    except OSError as error:
        raise DataError(f"{name} could not be unpacked in {folder.parent}: {error.strerror}.") from error
