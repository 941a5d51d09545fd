"""A small decoder on frozen DINOv2 features, which says of every pixel: plant, and lesion."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from choose_leaves import greenness
from sam import normalised
from sources import Source
from torch import nn
from torch.nn import functional

SIDE, STEPS, BATCH = 352, 900, 8
UNKNOWN = 255


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.meaning = nn.Sequential(nn.Dropout2d(0.15), _block(1152, 96, 1), _block(96, 32))
        self.detail = nn.Sequential(_block(3, 32, 4, 4), _block(32, 32))
        self.mix = nn.Sequential(_block(32, 32), nn.Conv2d(32, 8, 1), nn.PixelShuffle(2))

    def forward(self, images: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            images, features = (
                each.contiguous(memory_format=torch.channels_last) for each in (images, features)
            )
            meaning = functional.interpolate(
                self.meaning(features), scale_factor=4, mode="bilinear"
            )
            return self.mix(self.detail(images) + meaning).float()


def _inputs(source: Source, work: Path) -> list[torch.Tensor]:
    features = torch.load(work / "dino" / f"{source.key}.pt")
    return [normalised(source.pixels(), SIDE)[0].half(), features]


def _targets(source: Source, work: Path) -> torch.Tensor:
    pixels, lesions = source.pixels(), source.lesions()
    if source.name == "coffee":
        leaves = source.leaves()[0]
    else:
        leaves = cv2.imread(str(work / "leaves" / f"{source.key}.png"), 0) > 0
    lesion = np.full(leaves.shape, UNKNOWN, np.uint8)
    if lesions is not None:
        lesion[:], leaves = lesions, leaves | lesions
    elif source.disease == "healthy":
        lesion[leaves] = 0
    # Green that nobody outlined may be a leaf.
    maybe = cv2.dilate((greenness(cv2.blur(pixels, (5, 5))) > 0).view(np.uint8), np.ones((7, 7)))
    plant = np.where(leaves, 1, UNKNOWN * (maybe | (not leaves.any()))).astype(np.uint8)
    size, nearest = (SIDE // 2,) * 2, cv2.INTER_NEAREST_EXACT
    return torch.tensor(
        np.stack([cv2.resize(m, size, interpolation=nearest) for m in (plant, lesion)])
    )


def teach(sources: Sequence[Source], coffee: Sequence[Source], work: Path) -> None:
    """Train on what is known, then save each photo's two probabilities as a PNG."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    known = [*sources, *coffee]
    examples = [[*_inputs(source, work), _targets(source, work)] for source in known]
    shares = np.array([{"wild": 8, "coffee": 5}.get(source.name, 1) for source in known])
    decoder = Decoder()
    optimizer = torch.optim.AdamW(decoder.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, total_steps=STEPS, pct_start=0.1
    )
    for _ in range(STEPS):
        batch = [examples[n] for n in rng.choice(len(known), BATCH, p=shares / shares.sum())]
        flips = [axis for axis in (2, 3) if rng.random() < 0.5]
        images, features, truth = (
            torch.stack(parts).flip(flips).float() for parts in zip(*batch, strict=True)
        )
        logits, valid = decoder(images, features), (truth != UNKNOWN).float()
        truth = truth * valid
        errors = functional.binary_cross_entropy_with_logits(logits, truth, valid, reduction="none")
        found = (logits.sigmoid() * valid)[:, 1]
        dice = 1 - (2 * (found * truth[:, 1]).sum() + 1) / (found.sum() + truth[:, 1].sum() + 1)
        optimizer.zero_grad()
        ((errors.sum((0, 2, 3)) / valid.sum((0, 2, 3)).clamp(1)).sum() + 0.5 * dice).backward()
        optimizer.step()
        schedule.step()
    decoder.eval()
    (work / "teacher").mkdir(exist_ok=True)
    with torch.inference_mode():
        for source, (image, features, _) in zip(sources, examples, strict=False):
            probs = decoder(image[None].float(), features[None].float())[0].sigmoid()
            saved = (255 * probs[[0, 1, 1]]).byte().permute(1, 2, 0).numpy()
            cv2.imwrite(str(work / "teacher" / f"{source.key}.png"), saved)
