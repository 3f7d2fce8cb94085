"""Which device and precision to compute with, and how to keep every core busy."""

import ctypes
import os
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from partwise.errors import PartwiseError

Item = TypeVar("Item")
Result = TypeVar("Result")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MAX_WORKERS = 8


def device() -> torch.device:
    """PARTWISE_DEVICE, or else a CUDA or Apple GPU if there is one. Under torchrun, this process's own."""
    if name := os.environ.get("PARTWISE_DEVICE"):
        try:
            return torch.empty(0, device=name).device
        except (RuntimeError, AssertionError) as error:
            raise PartwiseError(f"PARTWISE_DEVICE is {name!r}, which this machine does not have.") from error
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def precision() -> torch.dtype:
    """PARTWISE_PRECISION, or else bfloat16 where the hardware has it: emulated, it is very slow."""
    if name := os.environ.get("PARTWISE_PRECISION"):
        if name not in ("float32", "bfloat16", "int8"):
            raise PartwiseError(f"PARTWISE_PRECISION is {name!r}; it must be float32, bfloat16 or int8.")
        return torch.bfloat16 if name == "bfloat16" else torch.float32
    kind = device().type
    native = (kind == "cpu" and torch.cpu._is_avx512_bf16_supported()) or (
        kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    )
    return torch.bfloat16 if native else torch.float32


def explains_in_integers() -> bool:
    """Only when PARTWISE_PRECISION asks, since it changes some verdicts. Training and evaluation stay in float32."""
    if os.environ.get("PARTWISE_PRECISION") != "int8":
        return False
    if device().type != "cpu" or not torch.cpu._is_avx2_supported():
        raise PartwiseError("PARTWISE_PRECISION is 'int8', which runs only on an x86 processor with AVX2.")
    return True


def mixed_precision() -> torch.autocast:
    """For training, where the weights stay in float32."""
    return torch.autocast(device().type, torch.bfloat16, enabled=precision() == torch.bfloat16)


def working_type(weight: torch.Tensor) -> torch.dtype:
    """What a product with this weight is computed in, under `mixed_precision` or not."""
    kind = weight.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype


def keep_freed_memory(megabytes: int) -> None:
    """Stop glibc handing every freed tensor back to the kernel, only to fault its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, megabytes << 20)
        libc.mallopt(_M_MMAP_THRESHOLD, megabytes << 19)


def on_every_core(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, one photo to a core. That beats batches, and no photo's answer can depend on its neighbours."""
    threads = torch.get_num_threads()
    workers = min(threads, _MAX_WORKERS)
    try:
        with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,)) as pool:
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        torch.set_num_threads(threads)
