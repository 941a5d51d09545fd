"""Running an exported stage on the CPU, with ONNX Runtime."""

import onnxruntime

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.stage import Outputs
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.threads import usable_cores

# A light network is fastest with one core per photo. A heavy one shares the cores.
LIGHT_BYTES = 80_000_000


class OnnxNetwork:
    """Safe to call from many threads."""

    def __init__(self, onnx: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1 if len(onnx) < LIGHT_BYTES else usable_cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it would keep a plan for every crop size
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base class
            raise InputError(
                "The model's ONNX file cannot be run: upgrade onnxruntime, or export it again."
            ) from error
        self.output_names = [output.name for output in self._session.get_outputs()]

    def __call__(self, batch: Pixels) -> Outputs:
        outputs = self._session.run(self.output_names, {"images": batch})
        return dict(zip(self.output_names, outputs, strict=True))
