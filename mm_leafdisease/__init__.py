"""Disease and percent severity of every leaf in a photo; a plugin for MMSeg and MMDet."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

import _mm_leafdisease_mmcv  # noqa: F401  (PYTHONPATH and --target installs skip .pth files)
from mm_leafdisease.errors import InputError
from mm_leafdisease.utils.registration import config_path, register_all, register_when_needed

if TYPE_CHECKING:
    from mm_leafdisease.tool.apis.adapt import adapt
    from mm_leafdisease.tool.apis.check import check
    from mm_leafdisease.tool.apis.demo import demo
    from mm_leafdisease.tool.apis.evaluate import evaluate
    from mm_leafdisease.tool.apis.export import export
    from mm_leafdisease.tool.apis.fit import fit
    from mm_leafdisease.tool.apis.inferencer import CascadeInferencer
    from mm_leafdisease.tool.apis.predict import predict
    from mm_leafdisease.tool.apis.prepare import prepare
    from mm_leafdisease.tool.apis.summarize import summarize
    from mm_leafdisease.tool.structures import LeafResult, PhotoResult

__all__ = [
    "CascadeInferencer",
    "InputError",
    "LeafResult",
    "PhotoResult",
    "adapt",
    "check",
    "config_path",
    "demo",
    "evaluate",
    "export",
    "fit",
    "predict",
    "prepare",
    "register_all",
    "summarize",
]

# Every other lazy export is the function of tool/apis/<its name>.py.
_HOMES = {
    "CascadeInferencer": "apis.inferencer",
    "LeafResult": "structures",
    "PhotoResult": "structures",
}

# These libraries report usage over the network unless told otherwise before they are imported.
for _switch in ("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"):
    os.environ.setdefault(_switch, "1")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.tool.{_HOMES.get(name, f'apis.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__


register_when_needed()
