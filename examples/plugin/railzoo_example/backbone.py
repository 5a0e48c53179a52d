"""A backbone that sees far along the rail, by dilation."""

from torch import Tensor, nn

from railzoo.models import Backbone


class DilatedBackbone(Backbone):
    """Four stages that each halve the picture.

    Args:
        width: Channels in every stage.
    """

    def __init__(self, in_channels: int, width: int = 32) -> None:
        super().__init__()
        self.strides, self.channels = [8, 16], [width, width]
        self.stages = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, width, 3, stride=2, padding=(2, 1), dilation=(2, 1)),
                nn.BatchNorm2d(width),
                nn.ReLU(),
            )
            for inputs in (in_channels, width, width, width)
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = [pictures]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[-2:]
