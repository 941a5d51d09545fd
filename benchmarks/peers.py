"""What a user would run instead: each peer goes from a file to its answer."""

import io
import os
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1")

import cv2
import numpy as np
import openvino
import segmentation_models_pytorch as smp
import torch

from mm_leafdisease.utils.threads import usable_cores

Peer = Callable[[Path], Any]
UNET_SIZE = (512, 256)


def decode(path: Path, flags: int = cv2.IMREAD_COLOR) -> Any:
    return cv2.imdecode(np.fromfile(path, np.uint8), flags)


def unet_in_torch() -> Peer:
    network = _unet()

    def run(path: Path) -> float:
        with torch.inference_mode():
            return _severity(network(torch.from_numpy(_unet_input(decode(path)))).numpy())

    return run


def unet_in_openvino(*, alone: bool) -> Peer:
    """One photo at a time on every core; or, as ours, a core to each and a quarter-scale decode."""
    onnx = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(_unet(), torch.zeros(1, 3, *UNET_SIZE[::-1]), onnx, dynamo=False)
    core, local = openvino.Core(), threading.local()
    settings = {"NUM_STREAMS": 1 if alone else usable_cores()}
    model = core.compile_model(core.read_model(onnx.getvalue()), "CPU", settings)
    flags = cv2.IMREAD_COLOR if alone else cv2.IMREAD_REDUCED_COLOR_4

    def run(path: Path) -> float:
        if not hasattr(local, "request"):
            local.request = model.create_infer_request()
        return _severity(local.request.infer(_unet_input(decode(path, flags)))[0])

    return run


def ultralytics(scratch: Path) -> Peer:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(scratch))
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    YOLO("yolo11n-seg.yaml").save(scratch / "nano.pt")
    exported = YOLO(scratch / "nano.pt").export(format="openvino", imgsz=(384, 640))
    model = YOLO(exported, task="segment")
    return lambda path: model(str(path), imgsz=(384, 640), verbose=False)


def _unet() -> torch.nn.Module:
    return smp.Unet("resnet18", encoder_weights=None, classes=3).eval()


def _unet_input(pixels: np.ndarray) -> np.ndarray:
    small = cv2.resize(pixels, UNET_SIZE, interpolation=cv2.INTER_AREA)
    return cv2.dnn.blobFromImage(small, 1 / 58, mean=(124, 116, 104), swapRB=True)


def _severity(logits: np.ndarray) -> float:
    background, leaf, lesion = logits[0, :3]
    diseased = np.count_nonzero(lesion > np.maximum(leaf, background))
    return 100 * diseased / max(np.count_nonzero(np.maximum(leaf, lesion) > background), 1)
