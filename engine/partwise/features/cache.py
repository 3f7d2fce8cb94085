"""Results on disk, keyed by all that they depend on."""

import contextlib
import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from partwise.data import Sample
from partwise.disk.files import check_writable, on_os_error, write_whole
from partwise.disk.folders import cache_folder
from partwise.errors import PartwiseError
from partwise.runtime import distributed, hardware, progress

Tensors = dict[str, Tensor]  # an entry's file, by the names in it
Table = TypeVar("Table", bound=NamedTuple)

VERSION = 3  # raise it when a stage computes something else from the same inputs
_CHECKSUM = "#checksum"


def key(*inputs: object) -> str:
    """A hash of settings (by their repr), bytes, tensors, and modules (by their weights)."""
    digest = hashlib.sha256(f"{VERSION}{hardware.precision()}".encode())
    for part in inputs:
        if isinstance(part, Tensor | nn.Module):
            for tensor in part.state_dict().values() if isinstance(part, nn.Module) else [part]:
                digest.update(tensor.detach().float().cpu().contiguous().numpy().data)
        else:
            digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:32]


def contents(samples: Sequence[Sample]) -> str:
    return key(*((sample.digest(), sample.label) for sample in samples))


def place(name: str) -> Path:
    return cache_folder() / name[:2] / f"{name}.safetensors"


def read(name: str) -> Tensors | None:
    """None if the entry is missing or damaged, so that it is made again."""
    try:
        tensors = load(place(name).read_bytes())
        if tensors.pop(_CHECKSUM).tolist() != _checksum(name, tensors):
            return None
    except (OSError, SafetensorError, KeyError, RuntimeError):
        return None
    with contextlib.suppress(OSError):
        os.utime(place(name))  # what was used least lately is the first to go
    return tensors


def image_entry(name: str, sample: Sample) -> str:
    return f"{name}/{sample.digest().hex()[:32]}"


def write(name: str, tensors: Mapping[str, Tensor], durable: bool = True) -> None:
    """An entry that is quick to make again need not be `durable`, which spares the wait for the disk."""
    copies = {field: value.detach().cpu().contiguous().clone() for field, value in tensors.items()}
    contents = save(copies | {_CHECKSUM: torch.tensor(_checksum(name, copies))})
    with _naming_the_cache():
        write_whole(place(name), contents, durable)


def _checksum(name: str, tensors: Tensors) -> int:
    crc = zlib.crc32(name.encode())
    for field, value in sorted(tensors.items()):
        crc = zlib.crc32(f"{field}{value.dtype}{list(value.shape)}".encode(), crc)
        if value.numel():
            crc = zlib.crc32(value.flatten().view(torch.uint8).numpy().data, crc)
    return crc


def remembered(name: str, compute: Callable[[], Mapping[str, Tensor]]) -> Tensors:
    """The main process computes it, unless an earlier run did."""
    if distributed.is_main() and read(name) is None:
        write(name, compute())
    distributed.barrier()
    return _required(name)


def per_image(
    stage: str,
    name: str,
    samples: Sequence[Sample],
    kind: type[Table],
    compute: Callable[[list[int]], Iterable[tuple[list[int], Table]]],
) -> Table:
    """A row for every sample, kept under its contents, so that only new images are ever computed.

    `compute` is given the missing samples' indices, and yields batches of indices and rows, in any order.
    """
    entries = [image_entry(name, sample) for sample in samples]
    own = range(distributed.rank(), len(samples), distributed.world_size())
    missing, done = [index for index in own if read(entries[index]) is None], 0
    if missing:
        progress.report(stage, 0, len(missing))
        for indices, rows in compute(missing):
            for index, *row in zip(indices, *rows, strict=True):
                write(entries[index], dict(zip(kind._fields, row, strict=True)), durable=False)
            done += len(indices)
            progress.report(stage, done, len(missing))
    distributed.barrier()

    columns = {field: on_disk(len(samples), value) for field, value in _required(entries[0]).items()}
    for index, entry in enumerate(entries):
        for field, value in _required(entry).items():
            columns[field][index] = value
    return kind(**columns)  # type: ignore[call-overload]


def on_disk(count: int, row: Tensor) -> Tensor:
    """Room for `count` such rows, mapped from a nameless file: in the cache, or else among temporary files."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        check_writable(cache_folder())
        return _mapped(count, row, cache_folder())
    except OSError:
        with _naming_the_cache():
            return _mapped(count, row, None)


def _mapped(count: int, row: Tensor, folder: Path | None) -> Tensor:
    with tempfile.TemporaryFile(dir=folder) as file:
        zeros = bytes(row.numel() * row.element_size())
        for _ in range(count):  # written now, so that a full disk is an error and not a crash later
            file.write(zeros)
        file.flush()
        return torch.from_numpy(np.memmap(file, row.numpy().dtype, "r+", shape=(count, *row.shape)))


def _naming_the_cache() -> contextlib.AbstractContextManager[None]:
    advice = "Make room, or set PARTWISE_CACHE to another folder, and run it again to resume."
    return on_os_error(f"The cache in {cache_folder()} cannot be written", advice=advice)


def _required(name: str) -> Tensors:
    if (tensors := read(name)) is None:
        raise PartwiseError(
            f"{place(name)} was lost or damaged during the run: run it again. "
            "All machines of a run must share PARTWISE_CACHE."
        )
    return tensors
