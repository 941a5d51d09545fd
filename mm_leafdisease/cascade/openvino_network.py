"""Running an exported stage on the CPU."""

import threading
from functools import cache

import openvino

from mm_leafdisease.bundle import Precision
from mm_leafdisease.cascade.stage import Outputs
from mm_leafdisease.errors import InputError
from mm_leafdisease.progress import usable_cores
from mm_leafdisease.structures import Pixels

# A light network is fastest with a core to each photo. A heavy one shares the cores.
LIGHT_BYTES = 80_000_000

_FIRST_CALLS = threading.Lock()
_core = cache(openvino.Core)


def has_bfloat16() -> bool:
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoNetwork:
    """Safe to call from many threads."""

    def __init__(self, onnx: bytes, precision: Precision) -> None:
        bfloat16 = precision == "bfloat16" and has_bfloat16()
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
            "NUM_STREAMS": usable_cores() if len(onnx) < LIGHT_BYTES else 1,
            "INFERENCE_NUM_THREADS": usable_cores(),
            "ENABLE_CPU_PINNING": False,
        }
        try:
            self._model = _core().compile_model(_core().read_model(onnx), "CPU", settings)
        except RuntimeError as error:
            raise InputError("The model's ONNX file cannot be run: export it again.") from error
        self._names = [
            min(output.names, key=len) for output in self._model.outputs
        ]  # others are layers'
        self._local = threading.local()

    def channels(self, output: str) -> int | None:
        """The length of an output's second axis, if it has that output and the length is fixed."""
        if output not in self._names:
            return None
        axis = self._model.output(output).partial_shape[1]
        return axis.get_length() if axis.is_static else None

    def __call__(self, batch: Pixels) -> Outputs:
        if hasattr(self._local, "request"):
            return self._infer(batch)
        # Two threads making the process's first call at once deadlock in OpenVINO's bindings.
        with _FIRST_CALLS:
            self._local.request = self._model.create_infer_request()
            return self._infer(batch)

    def _infer(self, batch: Pixels) -> Outputs:
        outputs = self._local.request.infer(batch, share_inputs=True)
        return dict(zip(self._names, outputs.to_tuple(), strict=True))
