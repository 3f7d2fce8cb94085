"""The paper's backbone, from torchvision."""

from collections.abc import Mapping

from torch import Tensor, nn

from partwise.model.backbone import Backbone


class ResNet(Backbone):
    """A ResNet without its classifier. The last stage keeps its resolution, so a token is 16 pixels wide."""

    patch = 16

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        from torchvision.models import resnet  # a second to import, which the other backbone never pays

        super().__init__()
        blocks = [
            sum(name.startswith(f"layer{stage}.") and name.endswith("conv1.weight") for name in weights)
            for stage in (1, 2, 3, 4)
        ]
        kind = resnet.Bottleneck if "layer1.0.conv3.weight" in weights else resnet.BasicBlock
        published = resnet.ResNet(kind, blocks, num_classes=len(weights["fc.bias"]))
        published.load_state_dict(weights)
        for module in published.layer4[0].modules():
            if isinstance(module, nn.Conv2d):
                module.stride = (1, 1)
        self.width = published.fc.in_features
        self.blocks = nn.Sequential(*list(published.children())[:-2])

    def forward(self, pixels: Tensor, drop_path: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Returns tokens (batch, rows, columns, width), and their mean as a summary."""
        maps = self.blocks(pixels.to(next(self.parameters()).dtype)).float()
        return maps.permute(0, 2, 3, 1), maps.mean(dim=(2, 3))
