"""What a user would run instead: each peer goes from a file to its answer."""

import io
import os
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1")

import cv2
import numpy as np
import onnxruntime
import openvino
import segmentation_models_pytorch as smp
import torch
from onnxruntime.quantization import quantize_dynamic
from wild_peers import SIDE, FrozenDinov2

from mm_leafdisease.tool.fitting.quantizing import quantized
from mm_leafdisease.utils.threads import usable_cores

Peer = Callable[[Path], Any]
Network = Callable[[np.ndarray], np.ndarray]
UNET_SIZE = (512, 256)


def decode(path: Path, flags: int = cv2.IMREAD_COLOR) -> Any:
    return cv2.imdecode(np.fromfile(path, np.uint8), flags)


def unet(engine: str, sample: Path, *, int8: bool) -> Peer:
    """As ours: a core to each photo, and a quarter-scale decode."""

    def batch_of(path: Path) -> np.ndarray:
        return _input(decode(path, cv2.IMREAD_REDUCED_COLOR_4), UNET_SIZE)

    onnx = _onnx(smp.Unet("resnet18", encoder_weights=None, classes=3), UNET_SIZE)
    if int8:
        onnx = quantized(onnx, [batch_of(sample)], layers=("/",))
    network = _on_openvino(onnx) if engine == "OpenVINO" else _on_onnxruntime(onnx)
    return lambda path: _severity(network(batch_of(path)))


def dinov2(scratch: Path, *, int8: bool) -> Peer:
    """On ONNX Runtime. A transformer is quantized dynamically."""
    file = scratch / "dinov2.onnx"
    file.write_bytes(_onnx(FrozenDinov2(pretrained=False), (SIDE, SIDE)))
    if int8:
        quantize_dynamic(file, file, op_types_to_quantize=["MatMul"])
    network = _on_onnxruntime(file.read_bytes())
    return lambda path: (network(_input(decode(path), (SIDE, SIDE))) > 0).sum((0, 2, 3))


def ultralytics(scratch: Path) -> Peer:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(scratch))
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    YOLO("yolo11n-seg.yaml").save(scratch / "nano.pt")
    exported = YOLO(scratch / "nano.pt").export(format="openvino", imgsz=(384, 640))
    model = YOLO(exported, task="segment")
    return lambda path: model(str(path), imgsz=(384, 640), verbose=False)


def _onnx(network: torch.nn.Module, size: tuple[int, int]) -> bytes:
    buffer, example = io.BytesIO(), torch.zeros(1, 3, *size[::-1])
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(), example, buffer, dynamo=False, input_names=["images"], opset_version=17
        )
    return buffer.getvalue()


def _on_openvino(onnx: bytes) -> Network:
    core, local = openvino.Core(), threading.local()
    model = core.compile_model(core.read_model(onnx), "CPU", {"NUM_STREAMS": usable_cores()})

    def run(batch: np.ndarray) -> np.ndarray:
        if not hasattr(local, "request"):
            local.request = model.create_infer_request()
        return local.request.infer(batch)[0]

    return run


def _on_onnxruntime(onnx: bytes) -> Network:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
    return lambda batch: session.run(None, {"images": batch})[0]


def _input(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.dnn.blobFromImage(small, 1 / 58, mean=(124, 116, 104), swapRB=True)


def _severity(logits: np.ndarray) -> float:
    background, leaf, lesion = logits[0, :3]
    diseased = np.count_nonzero(lesion > np.maximum(leaf, background))
    return 100 * diseased / max(np.count_nonzero(np.maximum(leaf, lesion) > background), 1)
