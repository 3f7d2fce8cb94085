"""A tuned weight's change from the pretrained one, in 4 bits a number."""

import torch
import torch.nn.functional as F
from torch import Tensor

LEVELS = 7  # on each side of zero
GROUP = 128  # numbers that share a step


def round_change(change: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the codes (groups, GROUP / 2), two to a byte, and each group's step (groups, 1)."""
    groups = F.pad(change.flatten(), (0, -change.numel() % GROUP)).view(-1, GROUP)
    steps = groups.abs().amax(dim=1, keepdim=True) / LEVELS
    codes = ((groups / steps.clamp(min=1e-30)).round() + LEVELS).to(torch.uint8)
    return codes[:, ::2] << 4 | codes[:, 1::2], steps


def restore_change(codes: Tensor, steps: Tensor, shape: torch.Size) -> Tensor:
    levels = torch.stack([codes >> 4, codes & 15], dim=-1).flatten(1).float() - LEVELS
    return (levels * steps).flatten()[: shape.numel()].view(shape)
