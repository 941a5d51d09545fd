"""Position-sensitive axial attention (Wang et al. 2020, Axial-DeepLab, arXiv:2003.07853)."""

import torch
from mmcv.cnn import ConvModule
from torch import Tensor, nn
from torch.nn.functional import interpolate


class AxialAttention(nn.Module):
    """Attention within each row of an (N, C, H, W) map. For position o of a row:

        y[o] = Σp softmax_p((q[o]·k[p] + q[o]·rq[p−o] + k[p]·rk[p−o]) / √d) (v[p] + rv[p−o])

    The tables rq, rk and rv are stored for rows of `span`, and interpolated to any other length.
    """

    def __init__(self, channels: int, *, heads: int, span: int, norm_cfg: dict | None) -> None:
        super().__init__()
        self.heads = heads
        value_size = max(channels // heads, 2)
        self.sizes = [value_size // 2, value_size // 2, value_size]  # query, key, value
        self.out_channels = heads * value_size
        self.project = ConvModule(
            channels, heads * sum(self.sizes), 1, norm_cfg=norm_cfg, act_cfg=None
        )
        self.positions = nn.Parameter(torch.randn(sum(self.sizes), 2 * span - 1) / value_size**0.5)

    def forward(self, features: Tensor) -> Tensor:
        height, width = features.shape[2:]
        projected = self.project(features).reshape(-1, self.heads, sum(self.sizes), height, width)
        query, key, value = projected.split(self.sizes, dim=2)
        for_query, for_key, for_value = self._relative_positions(width).split(self.sizes)
        # n batch, g head, c channel, h row, o the position that asks, p the one that answers
        logits = (
            torch.einsum("ngcho,ngchp->nghop", query, key)
            + torch.einsum("ngcho,cop->nghop", query, for_query)
            + torch.einsum("ngchp,cop->nghop", key, for_key)
        )
        weights = (logits / self.sizes[0] ** 0.5).softmax(dim=-1)
        content = torch.einsum("nghop,ngchp->ngcho", weights, value)
        position = torch.einsum("nghop,cop->ngcho", weights, for_value)
        return (content + position).flatten(1, 2)

    def _relative_positions(self, length: int) -> Tensor:
        """(channels, o, p): the table's entry for the offset p − o."""
        table = interpolate(self.positions[None], size=2 * int(length) - 1, mode="linear")[0]
        places = torch.arange(int(length), device=table.device)
        return table[:, places[None, :] - places[:, None] + int(length) - 1]


class AxialBlock(nn.Module):
    """A residual bottleneck: 1×1, attention along height, then along width, 1×1."""

    def __init__(
        self, channels: int, *, heads: int, span: int, norm_cfg: dict | None, act_cfg: dict | None
    ) -> None:
        super().__init__()
        hidden = max(channels // 2, 1)
        self.reduce = ConvModule(channels, hidden, 1, norm_cfg=norm_cfg, act_cfg=act_cfg)
        self.along_height = AxialAttention(hidden, heads=heads, span=span, norm_cfg=norm_cfg)
        hidden = self.along_height.out_channels
        self.along_width = AxialAttention(hidden, heads=heads, span=span, norm_cfg=norm_cfg)
        self.expand = ConvModule(hidden, channels, 1, norm_cfg=norm_cfg, act_cfg=None)

    def forward(self, features: Tensor) -> Tensor:
        attended = self.along_height(self.reduce(features).transpose(2, 3)).transpose(2, 3)
        return (features + self.expand(self.along_width(attended).relu())).relu()
