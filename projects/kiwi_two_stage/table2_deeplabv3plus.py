"""DeepLabV3+ on ResNet-18, with cross-entropy and a constant rate."""

_base_ = "_base_/baseline.py"

model = dict(
    decode_head=dict(
        type="ASPPDecoderHead", in_channels=512, channels=64, c1_in_channels=64, c1_channels=48
    )
)
