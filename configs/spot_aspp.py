"""Spot-ASPP, the cucumber paper's second stage: lesions on a cut-out leaf. Needs no download."""

_base_ = "_base_/cucumber.py"

model = dict(
    decode_head=dict(
        type="CBAMASPPHead",
        in_channels=2048,
        channels=256,
        dilations=(2, 4, 6, 8),
        c1_in_channels=256,
        c1_channels=48,
    )
)
