"""Results on disk, keyed by all that they depend on."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from tqdm import tqdm

from partwise.data import Sample
from partwise.disk.files import write_whole
from partwise.disk.folders import cache_folder
from partwise.runtime import hardware
from partwise.training import team

Tensors = dict[str, Tensor]

VERSION = 1  # raise it when a stage computes something else from the same inputs
CHUNK = 128  # images to a file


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
    try:
        return load(place(name).read_bytes())
    except (FileNotFoundError, SafetensorError):  # a damaged entry is made again
        return None


def write(name: str, tensors: Mapping[str, Tensor]) -> None:
    write_whole(place(name), save({k: v.detach().cpu().contiguous().clone() for k, v in tensors.items()}))


def remembered(name: str, compute: Callable[[], Mapping[str, Tensor]]) -> Tensors:
    """The leader computes it, unless an earlier run did."""
    if team.leads() and read(name) is None:
        write(name, compute())
    team.meet()
    return _required(name)


def per_image(
    title: str, name: str, samples: Sequence[Sample], compute: Callable[[int], Mapping[str, Tensor]]
) -> Tensors:
    """`compute(index)` for every sample, stacked. The team shares the work, and the result stays on disk."""
    spans = [range(start, min(start + CHUNK, len(samples))) for start in range(0, len(samples), CHUNK)]
    names = [key(name, *(samples[index].digest() for index in span)) for span in spans]
    own = list(zip(spans, names, strict=True))[team.rank() :: team.size()]
    missing = [(span, chunk) for span, chunk in own if read(chunk) is None]
    with tqdm(desc=title, total=sum(len(span) for span, _ in missing), disable=not (missing and team.leads())) as bar:
        for span, chunk in missing:
            rows = []
            for row in hardware.on_every_core(compute, span):
                rows.append(row)
                bar.update()
            write(chunk, {field: torch.stack([row[field] for row in rows]) for field in rows[0]})
    team.meet()

    table: Tensors = {}
    for span, chunk in zip(spans, names, strict=True):
        for field, values in _required(chunk).items():
            if field not in table:
                table[field] = on_disk(len(samples), values[0])
            table[field][span.start : span.stop] = values
    return table


def on_disk(count: int, row: Tensor) -> Tensor:
    """Room for `count` such rows, mapped from a nameless file."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_folder()) as file:
        zeros = bytes(row.numel() * row.element_size())
        for _ in range(count):  # written now, so that a full disk is an error and not a crash later
            file.write(zeros)
        file.flush()
        return torch.from_numpy(np.memmap(file, row.numpy().dtype, "r+", shape=(count, *row.shape)))


def _required(name: str) -> Tensors:
    if (tensors := read(name)) is None:
        raise FileNotFoundError(f"{place(name)} is missing; all machines of a run must share PARTWISE_CACHE")
    return tensors
