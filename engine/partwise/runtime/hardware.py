"""Which device and precision to compute with, and how to keep every core busy."""

import ctypes
import logging
import math
import multiprocessing
import os
import platform
import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import TypeVar

import torch
import torch.nn.functional as F

from partwise.errors import PartwiseError

Item = TypeVar("Item")
Result = TypeVar("Result")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MAX_WORKERS = 8
_IMAGES_PER_FORK, _IMAGES_PER_SPAWN = 100, 2000  # that pay for a worker's start; a spawned one imports torch afresh
_SHARED_BYTES_PER_WORKER = 400_000_000  # the two batches that it keeps ready, at their largest
_SHARED_MEMORY = Path("/dev/shm")
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_gpu_lock = threading.RLock()


log = logging.getLogger(__name__)


def device() -> torch.device:
    """PARTWISE_DEVICE, or else a CUDA GPU that passes a trial, or else the processor.

    Under torchrun, each process takes its own GPU. Apple's is used only when asked for, as it has never been tried.
    """
    if name := os.environ.get("PARTWISE_DEVICE"):
        try:
            return torch.empty(0, device=name).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise PartwiseError(f"PARTWISE_DEVICE is {name!r}, which this machine does not have.") from error
    if torch.cuda.is_available() and passes_trial(gpu := torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))):
        return gpu
    return torch.device("cpu")


@cache
def passes_trial(candidate: torch.device) -> bool:
    """A card that is older than this build of torch is listed as available, and fails at its first kernel."""
    tokens = torch.linspace(-1, 1, 8 * 64).view(1, 1, 8, 64)
    try:
        moved = tokens.to(candidate)
        answer = F.scaled_dot_product_attention(moved, moved, moved).cpu()
        torch.testing.assert_close(answer, F.scaled_dot_product_attention(tokens, tokens, tokens), atol=1e-2, rtol=0)
    except (RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0]
        log.warning("The GPU %s failed a small trial, so Partwise uses the processor. %s", candidate, cause)
        return False
    return True


def device_lock() -> AbstractContextManager[object]:
    """Threads take turns on a GPU, where several at once gain nothing and can abort the process."""
    return nullcontext() if device().type == "cpu" else _gpu_lock


def usable_cores() -> int:
    """A job scheduler or a container may allow fewer than the machine has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, _CPU_QUOTA.read_text().split())
    except (OSError, ValueError):  # no container, or no limit
        return cores
    return min(cores, math.ceil(quota / period))


def loader_workers(images: int) -> int:
    """Processes that decode that many images. On a few cores, the model itself needs them all."""
    method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    paying = images // (_IMAGES_PER_FORK if method == "fork" else _IMAGES_PER_SPAWN)
    spare = usable_cores() // 8 if device().type == "cpu" else usable_cores() - 1
    if _SHARED_MEMORY.is_dir():  # batches come back through it, and a container has only 64 MB unless given more
        spare = min(spare, shutil.disk_usage(_SHARED_MEMORY).free // _SHARED_BYTES_PER_WORKER)
    return min(paying, spare, 16)


def batch_size(tokens_per_image: int) -> int:
    """For a pass without gradients. A core is fastest while a batch's activations fit in its cache."""
    return max((768 if device().type == "cpu" else 65_536) // tokens_per_image, 1)


def precision() -> torch.dtype:
    """PARTWISE_PRECISION, or else bfloat16 where the hardware is faster in it."""
    if name := os.environ.get("PARTWISE_PRECISION"):
        if name not in ("float32", "bfloat16", "int8"):
            raise PartwiseError(f"PARTWISE_PRECISION is {name!r}; it must be float32, bfloat16 or int8.")
        return torch.bfloat16 if name == "bfloat16" else torch.float32
    kind = device().type
    native = (kind == "cpu" and is_fast_in_bfloat16()) or (
        kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    )
    return torch.bfloat16 if native else torch.float32


def explains_in_integers() -> bool:
    """Only when PARTWISE_PRECISION asks, since it changes some verdicts. Training and evaluation stay in float32."""
    if os.environ.get("PARTWISE_PRECISION") != "int8":
        return False
    if device().type != "cpu" or not supports("avx2"):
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
    """`map`, one item to a core, which beats sharing each item among the cores."""
    threads = torch.get_num_threads()
    workers = min(threads, _MAX_WORKERS)
    torch.set_num_threads(1)  # or the caller's small products would leave a thread spinning on a worker's core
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


def supports(instructions: str) -> bool:
    """Of "avx2", "avx512", "avx512_bf16" or "amx_tile". Torch's call is private, so one that is gone says no."""
    return bool(getattr(torch.cpu, f"_is_{instructions}_supported", bool)())


def is_fast_in_bfloat16() -> bool:
    """Intel's are so only with AMX, which a virtual machine may hide: without it, float32 is 1.5 times as fast."""
    name = getattr(torch.cpu, "get_capabilities", dict[str, str])().get("cpu_name", "")
    return supports("avx512_bf16") and (supports("amx_tile") or "AMD" in name)
