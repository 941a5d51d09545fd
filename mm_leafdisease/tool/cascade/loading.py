"""The exported stages of a model folder, checked and ready to run."""

from collections.abc import Mapping

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.onnx_network import OnnxNetwork
from mm_leafdisease.tool.cascade.ood import OODDetector
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.self_test import colour_blocks, run_self_test
from mm_leafdisease.tool.cascade.stage import Stage
from mm_leafdisease.tool.model_folder import ModelFolder, StageName
from mm_leafdisease.tool.structures import FIRST_LESION

# Version 0.1.0 exported any outline network's third class as `hidden`, lesions too. Only the
# network of recipes/field_outline.py, which has this input, meant it.
HIDDEN_LEAF_INPUT = ("box", 128, "stretch")


def load_exported(folder: ModelFolder, given: Mapping[StageName, Stage] | None = None) -> Cascade:
    """The model on ONNX Runtime, except for any stages that are `given`."""
    manifest, given = folder.manifest, given or {}
    stages = {
        name: given.get(name) or load_exported_stage(folder, name) for name in manifest.stages
    }
    ood = OODDetector.from_bytes(folder.read(manifest.norms)) if manifest.norms else None
    return Cascade(manifest, stages, ood, folder.name)


def load_exported_stage(folder: ModelFolder, name: StageName) -> Stage:
    manifest, spec = folder.manifest, folder.manifest.stages[name]
    if spec.onnx is None:
        raise InputError(f"{folder.root} is damaged (a stage has no ONNX file): copy it again.")
    network = OnnxNetwork(folder.read(spec.onnx))
    if spec.self_test:
        outputs = run_self_test(network, folder.read(spec.self_test))
    else:
        if (spec.view, spec.side, spec.shape) != HIDDEN_LEAF_INPUT:
            network.output_names = [key for key in network.output_names if key != "hidden"]
        outputs = network(colour_blocks(spec))
    if outputs is None:
        raise InputError(
            f"{folder.root}: this computer gives a wrong answer to the {name} stage's self-test, "
            "so its measurements would be wrong. Upgrade onnxruntime, or use another computer."
        )
    counts = {}
    if name == "classifier" or "classifier" not in manifest.stages:
        counts["diseases"] = len(manifest.diseases)
    if name == "lesions":
        counts["logits"] = FIRST_LESION + len(manifest.lesion_classes)
    if any(key in outputs and outputs[key].shape[1] != count for key, count in counts.items()):
        raise InputError(
            f"{folder.root} is damaged (its names do not fit the {name} stage): copy it again."
        )
    return Stage(spec, network)
