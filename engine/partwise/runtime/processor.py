"""What this processor can do. Torch tells only through private calls, so a call that is gone counts as "no"."""

import torch


def supports(instructions: str) -> bool:
    """instructions: "avx2", "avx512", "avx512_bf16" or "amx_tile"."""
    return bool(getattr(torch.cpu, f"_is_{instructions}_supported", bool)())


def is_fast_in_bfloat16() -> bool:
    """Intel's are so only with AMX, which a virtual machine may hide: without it, float32 is 1.5 times as fast."""
    name = getattr(torch.cpu, "get_capabilities", dict[str, str])().get("cpu_name", "")
    return supports("avx512_bf16") and (supports("amx_tile") or "AMD" in name)
