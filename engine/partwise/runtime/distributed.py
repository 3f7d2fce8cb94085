"""The processes of a `torchrun` launch. Without it, there is one."""

import contextlib
import datetime
import os
from collections.abc import Iterator

import torch
import torch.distributed as dist

from partwise.runtime import hardware

PATIENCE = datetime.timedelta(hours=12)  # the others wait while the main process fits the small stages


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_main() -> bool:
    return rank() == 0


def barrier() -> None:
    if dist.is_initialized():
        dist.barrier()


@contextlib.contextmanager
def process_group() -> Iterator[None]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    device = hardware.device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield
    finally:
        dist.destroy_process_group()
