"""Trained stages to ONNX, checked against torch on real photos."""

import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from mm_leafdisease.bundle import Manifest, StageName, file_name
from mm_leafdisease.cascade.openvino_network import OpenVinoNetwork, has_bfloat16
from mm_leafdisease.cascade.pipeline import Cascade
from mm_leafdisease.cascade.stage import Network, Outputs, Stage
from mm_leafdisease.engine.trained_stage import TrainedStage, manifest_of
from mm_leafdisease.errors import InputError
from mm_leafdisease.imaging.photo import Photo
from mm_leafdisease.imaging.views import box_view
from mm_leafdisease.structures import Pixels

MOST_CHECKED = 12  # crops for each stage
# The mean change in probability where a network has something to say.
FLOAT32_DRIFT, BFLOAT16_DRIFT = 0.002, 0.02


def export_stages(
    stages: Mapping[StageName, TrainedStage], photos: Sequence[Photo]
) -> tuple[Cascade, dict[str, bytes]]:
    """The exported cascade, and the files that its manifest names."""
    seen = _torch_answers(stages, photos)
    manifest: Manifest = manifest_of(stages)
    files, exported = {}, {}
    for name, stage in stages.items():
        onnx = to_onnx(stage)
        network = OpenVinoNetwork(onnx)
        if (drift := _drift(network, seen[name])) > FLOAT32_DRIFT or np.isnan(drift):
            raise InputError(
                f"The exported {name} stage differs from torch by {drift:.3f} in probability, so "
                "no model was written. Use CascadeInferencer.from_checkpoints to run it in torch."
            )
        spec = stage.spec.model_copy(update={"onnx": file_name(name, ".onnx", onnx)})
        if has_bfloat16():
            faster = OpenVinoNetwork(onnx, bfloat16=True)
            if _drift(faster, seen[name]) <= BFLOAT16_DRIFT:
                network, spec.bfloat16 = faster, True
        files[str(spec.onnx)] = onnx
        if spec.config:
            weights = stage.weights()
            spec.weights = file_name(name, ".safetensors", weights)
            files[spec.weights] = weights
        manifest.stages[name], exported[name] = spec, Stage(spec, network)
    return Cascade(manifest, exported), files


def to_onnx(stage: TrainedStage) -> bytes:
    side = 32 * -(-stage.spec.side // 32) if stage.spec.sizing.flexible else stage.spec.side
    example = torch.zeros(1, side, side, 3, dtype=torch.uint8)
    network = stage.network.cpu().eval()
    free = {0: "batch", 1: "height", 2: "width"} if stage.spec.sizing.flexible else {0: "batch"}
    buffer = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (example,),
            buffer,  # type: ignore[arg-type]
            dynamo=False,  # tracing takes a tenth of the time
            opset_version=17,
            input_names=["images"],
            output_names=list(network(example)),
            dynamic_axes={"images": free},
        )
    return buffer.getvalue()


def _torch_answers(
    stages: Mapping[StageName, TrainedStage], photos: Sequence[Photo]
) -> dict[StageName, list[tuple[Pixels, Outputs]]]:
    """What each stage is shown of these photos, and what it answers in torch."""
    seen: dict[StageName, list[tuple[Pixels, Outputs]]] = {name: [] for name in stages}

    def recording(name: StageName) -> Stage:
        stage = stages[name].in_torch()

        def run(batch: Pixels) -> Outputs:
            outputs = dict(stage.network(batch))
            if len(seen[name]) < MOST_CHECKED:
                seen[name].append((batch, outputs))
            return outputs

        return replace(stage, network=run)

    recorders = {name: recording(name) for name in stages}
    cascade = Cascade(manifest_of(stages), recorders)
    for photo in photos:
        if all(len(answers) >= MOST_CHECKED / 2 for answers in seen.values()):
            break
        cascade.see(photo)
        for name, stage in recorders.items():
            if not seen[name]:  # no leaf reached it
                stage.run([box_view((0, 0, *photo.size), stage.spec.sizing).cut(photo)])
    return seen


def _drift(network: Network, answers: Sequence[tuple[Pixels, Outputs]]) -> float:
    """The largest mean difference among the outputs."""
    changes: dict[str, list[np.ndarray]] = {}
    for batch, expected in answers:
        got = network(batch)
        for name, values in expected.items():
            if name in ("logits", "diseases"):
                ours, theirs = (torch.tensor(v).softmax(1).numpy() for v in (values, got[name]))
                change = np.abs(ours - theirs).max(1)
                change = change[(ours.max(1) < 0.99) | (theirs.max(1) < 0.99) | ~(change < 0.5)]
            elif name == "boxes":
                sure = expected["scores"] > 0.1
                change = np.abs(values - got[name])[sure] / batch.shape[1]
            elif name == "scores":
                change = np.abs(values - got[name])[np.maximum(values, got[name]) > 0.1]
            else:
                change = np.abs(values - got[name]) / max(np.abs(values).mean(), 1)
            changes.setdefault(name, []).append(change.ravel())
    pooled = [np.concatenate(parts) for parts in changes.values()]
    return float(np.max([change.sum() / max(change.size, 1) for change in pooled]))
