"""The U-Net baseline, as MMSeg builds it."""

_base_ = "../../configs/_base_/cucumber.py"

model = dict(
    backbone=dict(_delete_=True, type="UNet"),
    decode_head=dict(
        type="FCNHead",
        in_channels=64,
        channels=64,
        num_convs=0,
        concat_input=False,
        loss_decode=dict(type="LeafCrossEntropyLoss"),
    ),
)
