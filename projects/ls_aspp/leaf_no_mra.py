"""Leaf-ASPP with plain ASPP in place of MRA, and the same decoder."""

_base_ = "../../configs/leaf_aspp.py"

model = dict(
    neck=None,
    decode_head=dict(
        type="ASPPDecoderHead",
        in_channels=512,
        c1_attention="LeafChannelAttention",
        separable=False,
    ),
)
