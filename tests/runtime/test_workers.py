import multiprocessing
import os
import shutil
from types import SimpleNamespace

import pytest
import torch

from partwise.runtime import hardware


@pytest.fixture(autouse=True)
def shared_memory(tmp_path, monkeypatch):
    usage = SimpleNamespace(free=64e9)
    monkeypatch.setattr(hardware, "_SHARED_MEMORY", tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


@pytest.mark.parametrize(("free", "expected"), [(64e9, 15), (1e9, 2), (64e6, 0)])
def test_a_gpus_workers_fit_in_shared_memory(free, expected, shared_memory, monkeypatch):
    shared_memory.free = free
    monkeypatch.setattr(hardware, "device", lambda: torch.device("cuda"))
    monkeypatch.setattr(hardware, "usable_cores", lambda: 16)
    assert hardware.loader_workers(100_000) == expected


@pytest.mark.parametrize(
    ("method", "images", "allowed", "quota", "expected"),
    [
        ("spawn", 16, 64, "max 100000", 0),
        ("spawn", 1000, 64, "max 100000", 0),
        ("spawn", 100_000, 64, "max 100000", 8),
        ("fork", 16, 64, "max 100000", 0),
        ("fork", 1000, 64, "max 100000", 8),
        ("fork", 1000, 16, "max 100000", 2),
        ("fork", 1000, 64, "400000 100000", 0),
    ],
)
def test_workers_start_only_where_they_pay_on_the_cores_allowed(
    method, images, allowed, quota, expected, tmp_path, monkeypatch
):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(hardware, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(hardware, "device", lambda: torch.device("cpu"))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(allowed), raising=False)
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda allow_none: method)
    assert hardware.loader_workers(images) == expected
