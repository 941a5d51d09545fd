"""What all our decode heads do."""

from typing import Any

from mmseg.models.decode_heads.decode_head import BaseDecodeHead

from mm_leafdisease.errors import InputError


class CheckedDecodeHead(BaseDecodeHead):
    """Weights for another class count only serve to start training, with a fresh last layer.

    Anywhere else they are refused. MMSeg only logs the mismatch, and predicts at random.
    """

    _starts_training = False

    def __init__(self, *args: Any, **head: Any) -> None:
        # From MMSeg's tiny weights, the first steps turn every channel against a rare class, and
        # cross-entropy then goes hundreds of steps without marking one lesion pixel.
        kaiming = {"type": "Kaiming", "mode": "fan_in", "override": {"name": "conv_seg"}}
        super().__init__(*args, **{"init_cfg": kaiming, **head})

    def init_weights(self) -> None:
        self._starts_training = True  # Testing and inference never initialise a model.
        super().init_weights()

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        stored = state_dict.get(f"{prefix}conv_seg.weight", self.conv_seg.weight)
        fine_tuning = self._starts_training and self.training
        if len(stored) != len(self.conv_seg.weight) and not fine_tuning:
            classes = len(stored) * self.out_channels // len(self.conv_seg.weight)
            raise InputError(
                f"The checkpoint has {classes} classes, but the config has "
                f"{self.out_channels}. Use the config that training wrote beside the checkpoint, "
                "or set LEAF_DATA to the dataset it was trained on."
            )
        super()._load_from_state_dict(state_dict, prefix, *args)

    @property
    def layer_cfg(self) -> dict[str, Any]:
        """The head's norm and activation, as keywords for a ConvModule."""
        return {"norm_cfg": self.norm_cfg, "act_cfg": self.act_cfg}
