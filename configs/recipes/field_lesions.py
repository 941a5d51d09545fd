"""The `plain` lesion network, trained in outdoor light and with clutter around each leaf."""

_base_ = "plain_lesions.py"

train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(field=True))
