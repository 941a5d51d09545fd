"""The classifier on the whole photo, with no detector: what the cascade is compared with."""

_base_ = "../../configs/leaf_classifier.py"

train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(view="photo"))
