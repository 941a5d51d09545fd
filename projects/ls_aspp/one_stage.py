"""One stage in place of two: Spot-ASPP's network finds leaf and lesions, with nothing blanked."""

_base_ = "../../configs/spot_aspp.py"

train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(view="box"))
