"""The `field` outline network at a smaller size, which is enough for a plain backdrop."""

_base_ = "field_outline.py"

stage = dict(side=160)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(side=160))
