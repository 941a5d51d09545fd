"""An ONNX network with its convolutions in 8-bit integers."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from mm_leafdisease.tool.structures import Pixels

LAYERS = ("/backbone/", "/neck/", "/decode_head/", "/bbox_head/")
# The layers that give the answers.
KEPT_EXACT = (
    "conv_seg",
    "conv_extents",
    "multi_level_conv",
    "context",
)


class _Batches(CalibrationDataReader):
    def __init__(self, batches: Sequence[Pixels]) -> None:
        self.feeds = ({"images": batch} for batch in batches)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self.feeds, None)


def quantized(network: bytes, batches: Sequence[Pixels]) -> bytes:
    """The range of each layer is set by `batches`."""
    model = onnx.load_from_string(network)
    chosen = [
        node.name
        for node in model.graph.node
        if node.op_type in ("Conv", "Relu", "Add", "MaxPool", "Resize")
        and node.name.startswith(LAYERS)
        and not any(name in node.name for name in KEPT_EXACT)
    ]
    muted = logging.root.manager.disable
    logging.disable(logging.WARNING)  # advice to pre-process, which changes nothing here
    try:
        with TemporaryDirectory() as folder:
            quantize_static(
                model,
                Path(folder, "int8.onnx"),
                _Batches(batches),
                nodes_to_quantize=chosen,
                per_channel=True,
                reduce_range=True,  # 8-bit weights overflow on CPUs without VNNI
                activation_type=QuantType.QUInt8,
            )
            return Path(folder, "int8.onnx").read_bytes()
    finally:
        logging.disable(muted)
