"""Running an exported stage on the CPU."""

import threading
from functools import cache
from queue import Empty, SimpleQueue

import openvino

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.stage import Outputs
from mm_leafdisease.tool.model_folder import Precision
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.progress import usable_cores

# A light network is fastest with a core to each photo. A heavy one shares the cores.
LIGHT_BYTES = 80_000_000

_FIRST_CALLS = threading.Lock()
_core = cache(openvino.Core)


def has_bfloat16() -> bool:
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoNetwork:
    """Safe to call from many threads.

    Each caller borrows a compiled copy of a light network, which runs on the caller's own thread.
    OpenVINO's streams would hand every call to another thread, which measured slower.
    """

    def __init__(self, onnx: bytes, precision: Precision) -> None:
        bfloat16 = precision == "bfloat16" and has_bfloat16()
        self._light = len(onnx) < LIGHT_BYTES
        self._settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
            "NUM_STREAMS": 1,
            "INFERENCE_NUM_THREADS": 1 if self._light else usable_cores(),
            "ENABLE_CPU_PINNING": False,
        }
        try:
            self._source = _core().read_model(onnx)
            self._model = _core().compile_model(self._source, "CPU", self._settings)
        except RuntimeError as error:
            raise InputError("The model's ONNX file cannot be run: export it again.") from error
        # An output may also carry the longer names of the layers behind it.
        self._names = [min(output.names, key=len) for output in self._model.outputs]
        self._idle: SimpleQueue[openvino.InferRequest] = SimpleQueue()
        self._in_use = False

    def channels(self, output: str) -> int | None:
        """The length of an output's second axis, if it has that output and the length is fixed."""
        if output not in self._names:
            return None
        axis = self._model.output(output).partial_shape[1]
        return axis.get_length() if axis.is_static else None

    def __call__(self, batch: Pixels) -> Outputs:
        try:
            request = self._idle.get_nowait()
        except Empty:
            # Two threads making the process's first call at once deadlock in OpenVINO's bindings.
            with _FIRST_CALLS:
                return self._infer(self._new_request(), batch)
        return self._infer(request, batch)

    def _new_request(self) -> openvino.InferRequest:
        model = self._model
        if self._light and self._in_use:
            model = _core().compile_model(self._source, "CPU", self._settings)
        self._in_use = True
        return model.create_infer_request()

    def _infer(self, request: openvino.InferRequest, batch: Pixels) -> Outputs:
        outputs = request.infer(batch, share_inputs=True).to_tuple()
        self._idle.put(request)
        return dict(zip(self._names, outputs, strict=True))
