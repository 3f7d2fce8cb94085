"""What Partwise asks of a backbone, and making one ready to answer on this machine's best device and precision."""

from collections.abc import Callable
from typing import Self, TypeVar

from torch import Tensor, nn

from partwise.runtime import hardware

Module = TypeVar("Module", bound=nn.Module)


class Backbone(nn.Module):
    """`forward` takes normalised pixels, and gives tokens (batch, rows, columns, width) and a summary."""

    width: int
    patch: int  # pixels to a token's side
    blocks: nn.ModuleList | nn.Sequential
    can_isolate = False  # whether it can read one concept's patches, blind to the rest
    can_skip_blocks = False  # whether it heeds `frozen_blocks`
    # While it is tuned, a cache may stand in for the first blocks. It gives their number, and their output.
    frozen_blocks: Callable[[Tensor], tuple[int, Tensor]] | None = None

    def summarise(self, pixels: Tensor, drop_path: Tensor | None = None) -> Tensor:
        return self(pixels, drop_path)[1]

    def through_blocks(self, pixels: Tensor) -> Tensor:
        """What the last block gives. Only a backbone that `can_skip_blocks` has this."""
        raise NotImplementedError

    def train_on_cpu(self) -> None:
        """Switches to kernels that are quicker on a processor, if it has any."""

    def infer_on_cpu(self, integers: bool = False) -> None:
        """The same, with kernels that give no gradients."""

    def unfreeze(self, first_block: int = 0) -> Self:
        """Lets that block and all after it learn. What lies below the blocks learns only if the first one does."""
        for name, weight in self.named_parameters():
            weight.requires_grad_(max(self.level(name), 0) >= first_block)
        return self

    def level(self, name: str) -> int:
        """The number of the block that holds this weight. Embeddings lie at -1, and the rest with the last block."""
        if name.startswith("blocks."):
            return int(name.split(".")[1])
        return -1 if name.startswith(("patches.", "class_token", "positions")) else len(self.blocks) - 1

    def isolated(
        self, pixels: Tensor, assignment: Tensor, concepts: int, layers: int = 1, drop_path: Tensor | None = None
    ) -> Tensor:
        """(batch, concepts, layers * width): a summary of each concept's patches, and of nothing else."""
        raise NotImplementedError


def for_inference(module: Module, integers: bool = False) -> Module:
    """In place. It rounds the backbones' weights, so the module can be neither trained nor saved afterwards."""
    module.requires_grad_(False).to(hardware.device())
    for backbone in [part for part in module.modules() if isinstance(part, Backbone)]:
        backbone.to(hardware.precision())
        if hardware.device().type == "cpu":
            backbone.infer_on_cpu(integers)
    return module
