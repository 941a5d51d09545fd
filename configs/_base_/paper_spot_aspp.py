"""Spot-ASPP, the cucumber paper's second stage: lesions on a cut-out leaf."""

_base_ = "cucumber.py"

model = dict(
    decode_head=dict(
        type="CBAMASPPHead",
        in_channels=2048,
        channels=256,
        dilations=(1, 2, 4, 6, 8),  # 1 is ASPP's 1×1 branch
        c1_in_channels=256,
        c1_channels=48,
    )
)
