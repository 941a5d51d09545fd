"""Where the leaves are in a photo with a plain backdrop, without telling them apart."""

_base_ = "../_base_/light.py"

stage = dict(view="photo", side=144, shape="area")
classes = ["background", "leaf"]
model = dict(
    decode_head=dict(
        type="LightHead",
        in_channels=(64, 128, 256),
        widths=(16, 32, 64),
        context=False,
        num_classes=2,
    )
)
