"""Candidate outlines from SAM 2.1 at 512 px, prompted at a grid of points."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from sources import Source
from transformers import Sam2Config, Sam2Model

MODEL, SIDE, GRID = "facebook/sam2.1-hiera-tiny", 512, 4
LEAST_SHARE, LEAST_QUALITY, SAME_MASK_IOU = 0.004, 0.5, 0.9


def normalised(bgr: np.ndarray, side: int) -> torch.Tensor:
    rgb = cv2.resize(bgr, (side, side), interpolation=cv2.INTER_AREA)[..., ::-1] / np.float32(255)
    rgb = (rgb - np.float32([0.485, 0.456, 0.406])) / np.float32([0.229, 0.224, 0.225])
    return torch.from_numpy(rgb).permute(2, 0, 1)[None]


@torch.inference_mode()
def propose(sources: Sequence[Source], folder: Path) -> None:
    """Save each photo's candidates as logits of 128×128, with SAM's own scores."""
    config = Sam2Config.from_pretrained(MODEL)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_config.image_size = [SIDE, SIDE]
    config.vision_config.backbone_feature_sizes = [[SIDE // n] * 2 for n in (4, 8, 16)]
    model = Sam2Model.from_pretrained(MODEL, config=config).eval()
    model.to(torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32)
    steps = (torch.arange(GRID) + 0.5) * SIDE / GRID
    points = torch.cat([torch.cartesian_prod(steps, steps), torch.full((1, 2), SIDE / 2)])
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        if (saved := folder / f"{source.key}.npz").is_file():
            continue
        answer = model(
            pixel_values=normalised(source.pixels(), SIDE).to(model.dtype),
            input_points=points[None, :, None],
            input_labels=torch.ones(1, len(points), 1, dtype=torch.int),
        )
        logits, quality = answer.pred_masks[0].flatten(0, 1).float(), answer.iou_scores.flatten()
        masks = (logits > 0).flatten(1).float()
        shared, areas = masks @ masks.T, masks.sum(1)
        same = shared / (areas + areas[:, None] - shared + 1) > SAME_MASK_IOU
        kept: list[int] = []
        for n in quality.argsort(descending=True).tolist():
            fit = masks[n].mean() > LEAST_SHARE and quality[n] > LEAST_QUALITY
            if fit and not same[n, kept].any():
                kept.append(n)
        np.savez(
            saved,
            logits=(8 * logits[kept]).clamp(-127, 127).to(torch.int8).numpy(),
            quality=quality[kept].float().numpy(),
            votes=same[kept].sum(1).numpy(),
        )
