"""The Convolutional Block Attention Module (Woo et al. 2018, arXiv:1807.06521)."""

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class LeafChannelAttention(nn.Module):
    """Rescale each channel by a weight in (0, 1), from one MLP on its mean and its maximum."""

    def __init__(self, channels: int, *, reduction: int = 16) -> None:
        super().__init__()
        hidden = max(channels // reduction, 4)
        self.score = nn.Sequential(
            nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels)
        )

    def forward(self, features: Tensor) -> Tensor:
        scores = self.score(features.mean(dim=(2, 3))) + self.score(features.amax(dim=(2, 3)))
        return features * scores.sigmoid()[:, :, None, None]


@MODELS.register_module()
class LeafCBAM(nn.Module):
    """Channel attention, then a weight for each position from its channels' mean and maximum."""

    def __init__(self, channels: int, *, reduction: int = 16) -> None:
        super().__init__()
        self.channel = LeafChannelAttention(channels, reduction=reduction)
        self.spatial = nn.Conv2d(2, 1, kernel_size=7, padding=3, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        features = self.channel(features)
        summary = torch.stack([features.mean(dim=1), features.amax(dim=1)], dim=1)
        return features * self.spatial(summary).sigmoid()


def build_attention(attention: str | dict | None, channels: int) -> nn.Module:
    """Any registered module that takes `channels`, by type name or config. None passes through."""
    if attention is None:
        return nn.Identity()
    config = {"type": attention} if isinstance(attention, str) else attention
    return MODELS.build({**config, "channels": channels})
