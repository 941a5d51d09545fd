"""Frozen DINOv2-S features, computed once for each photo."""

from collections.abc import Sequence
from pathlib import Path

import timm
import torch
from sam import normalised
from sources import Source

MODEL, SIDE, BLOCKS = "vit_small_patch14_reg4_dinov2.lvd142m", 308, (3, 7, 11)


@torch.inference_mode()
def describe(sources: Sequence[Source], folder: Path) -> None:
    """Save (1152, 22, 22) features of each photo, stretched to a square."""
    model = timm.create_model(MODEL, pretrained=True, img_size=SIDE).eval()
    dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    model.to(dtype)
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        if not (saved := folder / f"{source.key}.pt").is_file():
            image = normalised(source.pixels(), SIDE).to(dtype)
            maps = model.forward_intermediates(image, BLOCKS, norm=True, intermediates_only=True)
            torch.save(torch.cat(maps, 1)[0].half(), saved)
