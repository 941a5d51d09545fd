"""An ONNX network with its convolutions in 8-bit integers."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import numpy_helper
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


def quantized(network: bytes, batches: Sequence[Pixels], layers: tuple[str, ...] = LAYERS) -> bytes:
    """The range of each layer is set by `batches`. `layers` holds the starts of their names."""
    model = onnx.load_from_string(network)
    _add_a_fourth_channel(model.graph)
    chosen = [
        node.name
        for node in model.graph.node
        if node.op_type in ("Conv", "Relu", "Add", "MaxPool", "Resize", "Concat")
        and node.name.startswith(layers)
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


def _add_a_fourth_channel(graph: onnx.GraphProto) -> None:
    """The fast int8 convolution takes channels in fours, so the first layer gets an empty one."""
    place, first = next((n, node) for n, node in enumerate(graph.node) if node.op_type == "Conv")
    kernel = next(tensor for tensor in graph.initializer if tensor.name == first.input[1])
    padded = np.pad(numpy_helper.to_array(kernel), [(0, 0), (0, 1), (0, 0), (0, 0)])
    kernel.CopyFrom(numpy_helper.from_array(padded, kernel.name))
    graph.initializer.append(numpy_helper.from_array(np.eye(8, dtype=np.int64)[5], "one_channel"))
    pad = onnx.helper.make_node("Pad", [first.input[0], "one_channel"], ["four_channels"], "pad")
    first.input[0] = "four_channels"
    graph.node.insert(place, pad)
