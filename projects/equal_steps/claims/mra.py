"""MRA in place of ASPP, with the same decoder."""

_base_ = "../baseline.py"

model = dict(
    neck=dict(type="MRANeck", in_channels=512, out_channels=64),
    decode_head=dict(type="LeafDecoderHead", in_channels=64, c1_attention=None, separable=True),
)
