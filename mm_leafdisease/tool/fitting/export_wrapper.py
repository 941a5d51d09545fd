"""An MM model as a function from pictures to named arrays: what runs in torch, and is exported."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mm_leafdisease.models.decode_heads.disease_head import DiseaseHead, weighted_mean
from mm_leafdisease.models.decode_heads.leaf_instance_head import LeafInstanceHead
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, LEAF, OTHER_FOLIAGE

EMBEDDED_LEVELS = 3
FOLIAGE_DISCOUNT = 1.0  # in logits: much of the foliage that nobody outlined is leaves to measure


class ExportWrapper(nn.Module):
    """Takes (N, H, W, 3) uint8 BGR. The outputs are listed in `cascade.stage`."""

    def __init__(self, model: Any, stage: str, *, hidden: bool = False) -> None:
        super().__init__()
        self.model = model
        self.stage = stage
        self.hidden = hidden  # an outline network's last class is a mostly hidden leaf

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        backbone_maps = self.model.backbone(self._normalised(images))
        maps = self.model.neck(backbone_maps) if self.model.with_neck else backbone_maps
        if self.stage == "detector":
            return _decoded(self.model.bbox_head, maps)
        head = self.model.decode_head
        if self.stage == "classifier":
            embedding = torch.cat([level.mean((2, 3)) for level in backbone_maps], 1)
            return {"diseases": head.classify(maps), "embedding": embedding}

        extents = {}
        if isinstance(head, LeafInstanceHead):
            logits, extents["extents"] = head(maps, True)
            no_leaf = torch.stack(
                [logits[:, BACKGROUND], logits[:, OTHER_FOLIAGE] - FOLIAGE_DISCOUNT], 1
            ).logsumexp(1, keepdim=True)
            logits = torch.cat([no_leaf, logits[:, LEAF:OTHER_FOLIAGE]], 1)
        else:
            logits = head(maps)
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], 1)
        # ONNX Runtime's Softmax takes five times as long over this axis.
        odds = (logits - logits[:, LEAF:FIRST_LESION]).clamp(max=80).exp()
        probs = odds / odds.sum(1, keepdim=True)
        tissue, rest = probs[:, LEAF:FIRST_LESION], probs[:, FIRST_LESION:].sum(1, keepdim=True)
        outputs = {"logits": logits, **extents}
        if self.stage == "outline":
            tissue = tissue + rest
            if self.hidden:
                outputs["hidden"] = rest.sum((1, 2, 3)) / (tissue.sum((1, 2, 3)) + 1)
        else:
            tissue = tissue + 0.02 * rest  # a leaf may have no healthy tissue left
            if isinstance(namer := getattr(self.model, "auxiliary_head", None), DiseaseHead):
                outputs["diseases"] = namer.classify(
                    maps, rest * rest if namer.on_lesions else None
                )
        levels = backbone_maps[:EMBEDDED_LEVELS]
        outputs["embedding"] = torch.cat([weighted_mean(level, tissue) for level in levels], 1)
        return outputs

    def _normalised(self, images: Tensor) -> Tensor:
        settings = self.model.data_preprocessor
        images = images.permute(0, 3, 1, 2).float()
        if getattr(settings, "channel_conversion", getattr(settings, "_channel_conversion", False)):
            images = images[:, [2, 1, 0]]
        return (images - settings.mean) / settings.std if settings._enable_normalize else images


def _decoded(head: Any, maps: Sequence[Tensor]) -> dict[str, Tensor]:
    """YOLOX's boxes and scores at every position, before suppression."""
    boxes, scores = [], []
    for classes, offsets, objectness, stride in zip(*head(maps), head.strides, strict=True):
        ones = torch.ones_like(objectness, dtype=torch.float32)
        grid = torch.cat([ones.cumsum(3), ones.cumsum(2)], 1) - 1
        centres, halves = (offsets[:, :2] + grid) * stride, offsets[:, 2:].exp() * (stride / 2)
        boxes.append(torch.cat([centres - halves, centres + halves], 1).flatten(2))
        scores.append((classes.amax(1).sigmoid() * objectness[:, 0].sigmoid()).flatten(1))
    return {"boxes": torch.cat(boxes, 2).transpose(1, 2), "scores": torch.cat(scores, 1)}
