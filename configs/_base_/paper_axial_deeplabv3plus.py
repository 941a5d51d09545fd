"""The kiwifruit paper's final model: background, leaf and lesions on a leaf's box."""

_base_ = "kiwifruit.py"

model = dict(
    backbone=dict(
        type="TimmEncoder",
        model_name="resnet101.a1h_in1k",
        pretrained=True,
        output_stride=8,
        out_indices=(1, 4),
    ),
    decode_head=dict(
        type="AxialDeepLabHead",
        in_channels=2048,
        channels=512,
        dilations=(1, 12, 24, 36),
        c1_in_channels=256,
        c1_channels=48,
        span=64,  # the side of the map: 512 pixels at stride 8
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="LeafFocalLoss"),
    ),
)
# 20,000 steps of 4 are 57 epochs of the paper's 1,400 training leaves.
param_scheduler = [dict(type="NoisyLinearCosineLR", by_epoch=False, epochs=57)]
