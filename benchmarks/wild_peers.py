"""Train two peers on `wild/train`, and score their main leaf on `wild/val`.

    python benchmarks/wild_peers.py DATA unet|dinov2 [STEPS]

Each sees the whole photo at 224 px, and marks background, the main leaf and lesions.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import segmentation_models_pytorch as smp
import timm
import torch
from torch import nn
from torch.nn import functional
from wild import largest_region, score_wild

SIDE, BATCH = 224, 8
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


class FrozenDinov2(nn.Module):
    """Blocks 4, 8 and 12 of DINOv2-S, and a decoder that also sees the pixels."""

    def __init__(self, *, pretrained: bool = True) -> None:
        super().__init__()
        name = "vit_small_patch14_reg4_dinov2.lvd142m"
        self.vit = timm.create_model(name, pretrained, img_size=SIDE).requires_grad_(False)
        self.coarse, self.fine = _block(1152, 64, 1), _block(3, 64, 3, stride=4)
        self.out = nn.Sequential(_block(64, 64, 3), nn.Conv2d(64, 2, 1))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = self.vit.forward_intermediates(
            images, (3, 7, 11), norm=True, intermediates_only=True
        )
        fine, coarse = self.fine(images), self.coarse(torch.cat(maps, 1))
        logits = self.out(fine + functional.interpolate(coarse, fine.shape[2:], mode="bilinear"))
        return functional.interpolate(logits, (SIDE, SIDE), mode="bilinear")


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


def _input(path: Path) -> torch.Tensor:
    rgb = cv2.resize(cv2.imread(str(path)), (SIDE, SIDE), interpolation=cv2.INTER_AREA)[..., ::-1]
    return torch.from_numpy((rgb / np.float32(255) - MEAN) / STD).permute(2, 0, 1)


def _target(photo: Path, folder: str) -> torch.Tensor:
    """1 or 0, and -1 where the photo has no such mask."""
    path = photo.parents[1] / folder / f"{photo.stem}.png"
    if not path.is_file():
        return torch.full((SIDE, SIDE), -1.0)
    mask = cv2.resize(cv2.imread(str(path), 0), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    return torch.from_numpy(mask > 0).float()


def train(network: nn.Module, data: Path, steps: int) -> None:
    photos = sorted((data / "wild/train/images").iterdir())
    images = torch.stack(list(map(_input, photos)))
    truth = torch.stack(
        [torch.stack([_target(p, f) for f in ("main_leaf", "masks")]) for p in photos]
    )
    optimizer = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=steps)
    for step in range(steps):
        rows = torch.randint(len(photos), (BATCH,))
        batch, target = (each[rows].rot90(step, (2, 3)) for each in (images, truth))
        if step % 8 > 3:
            batch, target = batch.flip(3), target.flip(3)
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            logits = network(batch.contiguous(memory_format=torch.channels_last)).float()
        known = (target >= 0).float()
        loss = functional.binary_cross_entropy_with_logits(logits, target * known, known)
        loss = loss + smp.losses.DiceLoss("binary")(
            logits[:, 1:].contiguous(), target[:, 1:].contiguous()
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()


def main(data: Path, peer: str, steps: int) -> None:
    torch.manual_seed(0)
    network = (
        FrozenDinov2()
        if peer == "dinov2"
        else smp.Unet("tu-resnet18.tv_in1k", classes=2, encoder_weights=True)
    )
    train(network, data, steps)
    network.eval()

    @torch.inference_mode()
    def measure(photo: Path) -> tuple[np.ndarray, np.ndarray]:
        size = cv2.imread(str(photo)).shape[1::-1]
        leaf, lesions = (
            cv2.resize(each.numpy(), size) > 0 for each in network(_input(photo)[None])[0]
        )
        return largest_region(leaf), lesions

    print(f"{peer}, {steps} steps: {score_wild(measure, data)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 400)
