"""Trained stages to ONNX, checked against torch on real photos."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from scipy.special import softmax

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.onnx_network import OnnxNetwork
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.self_test import record_self_test
from mm_leafdisease.tool.cascade.stage import Network, Outputs, Stage
from mm_leafdisease.tool.fitting.kept_stages import KeptStages
from mm_leafdisease.tool.fitting.quantizing import quantized
from mm_leafdisease.tool.fitting.trained_stage import TrainedStage, manifest_of
from mm_leafdisease.tool.imaging.crops import box_view
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.model_folder import Precision, StageName, file_name
from mm_leafdisease.tool.structures import Pixels

Answers = Sequence[tuple[Pixels, Outputs]]  # a network's inputs, and its outputs in torch

LIGHT_PARAMETERS = 15_000_000  # only networks this small are worth the time to quantize
LIGHT_CROPS, HEAVY_CROPS = 36, 4  # for each stage
# The mean change in probability where a network is undecided, which is where it matters.
EXACT_DRIFT, INT8_DRIFT = 0.002, 0.03
OUTLINE_INT8_DRIFT = 0.06  # the lesion network draws the exact edge


def export_stages(
    stages: Mapping[StageName, TrainedStage],
    photos: Iterable[Photo],
    kept: KeptStages | None = None,
) -> tuple[Cascade, dict[str, bytes]]:
    """The exported cascade, and the files that its manifest names."""
    manifest, files, exported = manifest_of(stages), {}, {}
    if kept:
        manifest, exported = kept.added_to(manifest), dict(kept.networks)
        files = {name: kept.folder.read(name) for name in manifest.files}
    recorded = _torch_answers(stages, exported, photos)
    for name, stage in stages.items():
        onnx, precision = _smallest_faithful(name, stage, recorded[name])
        network = OnnxNetwork(onnx)
        contents = {
            "onnx": (".onnx", onnx),
            "self_test": (".npz", record_self_test(network, stage.spec)),
        }
        if stage.spec.config:
            contents["weights"] = ".safetensors", stage.weights()
        stored: dict[str, str] = {"precision": precision}
        for key, (suffix, content) in contents.items():
            stored[key] = file_name(name, suffix, content)
            files[stored[key]] = content
        spec = manifest.stages[name] = stage.spec.model_copy(update=stored)
        exported[name] = Stage(spec, network)
    return Cascade(manifest, exported), files


def _smallest_faithful(name: str, stage: TrainedStage, answers: Answers) -> tuple[bytes, Precision]:
    onnx = to_onnx(stage)
    drift = _drift(OnnxNetwork(onnx), answers[:HEAVY_CROPS])
    if not drift <= EXACT_DRIFT:
        raise InputError(
            f"The exported {name} stage differs from torch by {drift:.3f} in probability, so no "
            "model was written. Use CascadeInferencer.from_checkpoints to run it in torch."
        )
    if _is_light(stage) and len(answers) >= HEAVY_CROPS:
        # A third of the crops are kept from setting the ranges, to check them.
        small = quantized(onnx, [batch for n, (batch, _) in enumerate(answers) if n % 3])
        if _drift(OnnxNetwork(small), answers[::3]) <= (
            OUTLINE_INT8_DRIFT if stage.spec.tells_leaves_apart else INT8_DRIFT
        ):
            return small, "int8"
    return onnx, "float32"


def _is_light(stage: TrainedStage) -> bool:
    return sum(tensor.numel() for tensor in stage.network.parameters()) < LIGHT_PARAMETERS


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
    stages: Mapping[StageName, TrainedStage],
    others: Mapping[StageName, Stage],
    photos: Iterable[Photo],
) -> dict[StageName, Answers]:
    """Each stage's inputs for these photos, and its outputs in torch."""
    recorded: dict[StageName, list[tuple[Pixels, Outputs]]] = {name: [] for name in stages}

    wanted = LIGHT_CROPS if all(map(_is_light, stages.values())) else HEAVY_CROPS

    def recording(name: StageName) -> Stage:
        stage = stages[name].in_torch()

        def run(batch: Pixels) -> Outputs:
            outputs = dict(stage.network(batch))
            recorded[name].append((batch, outputs))
            return outputs

        return replace(stage, network=run)

    recorders = {name: recording(name) for name in stages}
    cascade = Cascade(manifest_of(stages), {**others, **recorders})
    for photo in islice(photos, wanted):
        cascade.forward(photo)
        for name, stage in recorders.items():
            if not recorded[name]:  # no leaf reached it
                stage.run([box_view((0, 0, *photo.size), stage.spec.sizing).cut(photo)])
    return {name: answers[:: -(-len(answers) // wanted)] for name, answers in recorded.items()}


def _drift(network: Network, answers: Answers) -> float:
    """The mean over the crops, for the output that changes most."""
    changes: dict[str, list[float]] = {}
    for batch, expected in answers:
        got = network(batch)
        for name, values in expected.items():
            if name in ("logits", "diseases"):
                ours, theirs = (softmax(logits, axis=1) for logits in (values, got[name]))
                change = np.abs(ours - theirs).max(1)
                if name == "logits":
                    change = change[~((ours.max(1) > 0.99) & (change < 0.01))]
            elif name == "boxes":
                change = np.abs(values - got[name])[expected["scores"] > 0.1] / batch.shape[1]
            elif name == "scores":
                change = np.abs(values - got[name])[~(np.maximum(values, got[name]) < 0.1)]
            else:
                change = np.abs(values - got[name]) / max(np.abs(values).mean(), 1)
            changes.setdefault(name, []).append(change.sum() / max(change.size, 1))
    return float(np.max([np.mean(means) for means in changes.values()]))
