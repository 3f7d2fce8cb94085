"""What this processor can do. Torch tells only through private calls, so a call that is gone counts as "no"."""

import torch


def supports(instructions: str) -> bool:
    """instructions: "avx2", "avx512" or "avx512_bf16"."""
    return bool(getattr(torch.cpu, f"_is_{instructions}_supported", bool)())
