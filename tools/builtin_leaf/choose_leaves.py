"""Which of SAM's candidates are one whole leaf.

The outlines that came with the photos say what a whole leaf, a part and a group look like.
A small classifier on shape and DINOv2 features carries that over to all other candidates.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from sources import Source
from torch import nn
from torch.nn import functional

GRID = (128, 128)
SURE = 0.6  # after the bonus for a mask that SAM is sure of
FOLDS = 3


def greenness(bgr: np.ndarray) -> np.ndarray:
    """Above 0 on green and yellow, and below it on soil, skin and paper."""
    lab = cv2.cvtColor(bgr, cv2.COLOR_BGR2LAB).astype(np.float32) - 128
    return 0.15 * lab[..., 2] - lab[..., 1] - 5


def choose_leaves(sources: Sequence[Source], work: Path) -> None:
    """Save each photo's leaves as a PNG of leaf numbers."""
    described = [_candidates(source, work) for source in sources]
    features, truth = (torch.cat([each[n] for each in described]) for n in (0, 1))
    features = (features - features.mean(0)) / (features.std(0) + 1e-3)
    counts = [len(each[1]) for each in described]
    folds = torch.arange(len(sources)).repeat_interleave(torch.tensor(counts)) % FOLDS
    probs = torch.zeros(len(truth))
    for fold in range(FOLDS):  # so that a wrong outline in `wild` does not vouch for itself
        known = (folds != fold) & (truth >= 0)
        probs[folds == fold] = _classifier(features[known], truth[known])(features[folds == fold])
    (work / "leaves").mkdir(exist_ok=True)
    for source, own in zip(sources, probs.split(counts), strict=True):
        cv2.imwrite(str(work / "leaves" / f"{source.key}.png"), _leaves(source, work, own.numpy()))


def _small(mask: np.ndarray) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), GRID, interpolation=cv2.INTER_AREA) > 0.5


def _given(source: Source, candidates: np.ndarray) -> list[np.ndarray]:
    """Many `strawberry` outlines are of a diseased area alone. SAM has no mask like those."""
    leaves = source.leaves()
    if source.name != "strawberry":
        return leaves
    ious = [
        (candidates & small).sum((1, 2)) / (candidates | small).sum((1, 2))
        for small in map(_small, leaves)
    ]
    return [leaf for leaf, iou in zip(leaves, ious, strict=True) if iou.max(initial=0) > 0.78]


def _candidates(source: Source, work: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """Features of SAM's masks, and for each 1 (a whole leaf), 0 (not one) or -1 (unknown)."""
    saved = np.load(work / "sam" / f"{source.key}.npz")
    logits, quality = saved["logits"], saved["quality"]
    masks = logits > 0
    if not len(masks):
        return torch.zeros(0, 2 * 384 + 15), torch.zeros(0)
    dino = torch.load(work / "dino" / f"{source.key}.pt")[-384:].float()
    coarse = functional.adaptive_avg_pool2d(torch.tensor(masks).float(), dino.shape[1:])
    ring = functional.max_pool2d(coarse, 3, 1, 1) * (1 - coarse)
    inside, around = (
        w.flatten(1) @ dino.flatten(1).T / (w.sum((1, 2))[:, None] + 1e-3) for w in (coarse, ring)
    )
    flat = masks.reshape(len(masks), -1).astype(np.float32)
    areas = flat.sum(1)
    within = flat @ flat.T / areas[:, None] * (1 - np.eye(len(masks)))  # of row, in column
    pixels = cv2.resize(source.pixels(), GRID, interpolation=cv2.INTER_AREA)
    green, lesions = greenness(pixels) > 0, source.lesions()
    given = [_small(leaf) for leaf in _given(source, masks)]
    shapes, truth = [], []
    for n, mask in enumerate(masks):
        contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        hull = cv2.fillPoly(np.zeros(GRID, np.uint8), [cv2.convexHull(np.vstack(contours))], 1) > 0
        solidity = areas[n] / hull.sum()
        parents, children = within[n] > 0.85, within[:, n] > 0.85
        shapes.append(
            [
                np.log(areas[n]),
                solidity,
                np.log(len(contours)),
                np.log(sum(map(len, contours)) / areas[n] ** 0.5),
                cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3).clip(0, 99).max()
                / areas[n] ** 0.5,
                (mask.sum() - mask[1:-1, 1:-1].sum()) / 500,
                quality[n],
                np.log(saved["votes"][n]),
                (logits[n] > 8).sum() / (logits[n] > -8).sum(),
                green[mask].mean(),
                np.max(parents * quality * areas[n] / areas),
                np.max(parents * quality) - quality[n],
                np.max(children * quality * areas / areas[n]),
                np.max(children * quality * (areas > 0.15 * areas[n])) - quality[n],
                float(torch.cosine_similarity(inside[n], around[n], 0)),
            ]
        )
        shared = np.array([(mask & leaf).sum() for leaf in given] or [0])
        sizes = np.array([leaf.sum() for leaf in given] or [1])
        iou = (shared / (areas[n] + sizes - shared)).max()
        overlaps = (shared > 0.6 * np.minimum(areas[n], sizes)).any()
        diseased = lesions is not None and _small(lesions)[mask].mean() > 0.1
        central = source.name == "blackgram" and mask[48:80, 48:80].mean() > 0.3
        lifeless = green[mask].mean() < 0.04 and not diseased and not central
        if iou > 0.82:
            truth.append(1)
        else:
            wrong = (overlaps and iou < 0.68) or (lifeless and not overlaps) or solidity < 0.5
            truth.append(0 if wrong else -1)
    features = torch.cat([inside, around - inside, torch.tensor(shapes).float()], 1)
    return features, torch.tensor(truth).float()


def _classifier(features: torch.Tensor, truth: torch.Tensor):
    torch.manual_seed(0)
    look = nn.Sequential(nn.Dropout(0.5), nn.Linear(2 * 384, 24), nn.ReLU(), nn.Dropout(0.3))
    head = nn.Sequential(nn.Linear(24 + 15, 64), nn.ReLU(), nn.Linear(64, 1))
    network = nn.ModuleList([look, head])

    def logits(rows: torch.Tensor) -> torch.Tensor:
        return head(torch.cat([look(rows[:, :-15]), rows[:, -15:]], 1))[:, 0]

    optimizer = torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=0.3)
    for _ in range(900):
        rows = torch.randint(len(truth), (128,))
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(
            logits(features[rows]), truth[rows], pos_weight=torch.tensor(3.0)
        ).backward()
        optimizer.step()
    network.eval()
    return lambda rows: logits(rows).sigmoid().detach()


def _leaves(source: Source, work: Path, probs: np.ndarray) -> np.ndarray:
    """People's outlines first, then the surest candidates that do not overlap them."""
    height, width = source.pixels().shape[:2]
    saved = np.load(work / "sam" / f"{source.key}.npz")
    logits = saved["logits"].astype(np.float32)
    # The given outlines are mostly of main leaves, so the classifier is too strict with others.
    probs = probs + np.interp(saved["quality"], (0.7, 0.9), (0, 0.5))
    masks = [
        cv2.resize(each, (width, height), interpolation=cv2.INTER_CUBIC) > 0 for each in logits
    ]
    ranked = [(prob, mask) for prob, mask in zip(probs, masks, strict=True)]
    for leaf in _given(source, logits > 0):
        alike = [p for p, mask in ranked if (mask & leaf).sum() > 0.82 * (mask | leaf).sum()]
        trust = 2 if source.name == "strawberry" else max(alike, default=0.3) + 0.35
        ranked.append((trust, leaf))
    lesions = source.lesions()
    instances = np.zeros((height, width), np.uint8)
    for prob, mask in sorted(ranked, key=lambda pair: -pair[0]):
        if prob > SURE and mask.any() and np.mean(instances[mask] > 0) < 0.15:
            instances[_tidied(mask, lesions) & (instances == 0)] = instances.max() + 1
    return instances


def _tidied(mask: np.ndarray, lesions: np.ndarray | None) -> np.ndarray:
    """SAM leaves out lesions, and takes in specks and stalks."""
    if lesions is not None:
        count, spots = cv2.connectedComponents(lesions.view(np.uint8))
        inside = np.bincount(spots[mask], minlength=count) / np.bincount(spots.ravel()).clip(1)
        mask = mask | (lesions & (inside > 0.5)[spots])
    width = 2 * round(0.025 * mask.sum() ** 0.5) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    thin = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_TOPHAT, disc)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(thin)
    stalks = (np.hypot(*stats[:, 2:4].T) > 3 * width) & (stats[:, 4] < 0.1 * mask.sum())
    mask = mask & ~(stalks[parts] & (thin > 0))
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(map(cv2.contourArea, contours))
    kept = [contour for contour in contours if cv2.contourArea(contour) >= 0.1 * largest]
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), kept, -1, 1, cv2.FILLED) > 0
