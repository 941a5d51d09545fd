"""A stored input and a network's answer to it, to catch an engine that computes wrongly."""

import io

import cv2
import numpy as np

from mm_leafdisease.tool.cascade.stage import Floats, Network, Outputs
from mm_leafdisease.tool.model_folder import StageSpec
from mm_leafdisease.tool.structures import Pixels

FLEXIBLE_SIDE = 64
STORED_VALUES = 2000
TOLERANCE = 0.05  # of the mean answer; int8 kernels round a little differently on each CPU


def colour_blocks(spec: StageSpec) -> Pixels:
    """A batch of one picture, as small as the network takes. It holds no one's photo."""
    side = FLEXIBLE_SIDE if spec.sizing.flexible else spec.side
    blocks = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    return cv2.resize(blocks, (side, side), interpolation=cv2.INTER_NEAREST)[None]


def record_self_test(network: Network, spec: StageSpec) -> bytes:
    buffer, images = io.BytesIO(), colour_blocks(spec)
    np.savez_compressed(buffer, images=images, answer=_answer(dict(network(images))))
    return buffer.getvalue()


def run_self_test(network: Network, recorded: bytes) -> Outputs | None:
    """The network's outputs, or None if they are not the recorded ones."""
    stored = np.load(io.BytesIO(recorded))
    outputs, expected = dict(network(stored["images"])), stored["answer"]
    error = np.abs(_answer(outputs) - expected).mean()
    return outputs if error <= TOLERANCE * np.abs(expected).mean() + 0.01 else None


def _answer(outputs: Outputs) -> Floats:
    values = next(iter(outputs.values())).ravel()
    return values[:: values.size // STORED_VALUES + 1]
