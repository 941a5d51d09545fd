"""The models that ship with the package. Light enough for `--help` to import."""

from pathlib import Path

BUILTIN = Path(__file__).parents[1] / "builtin"


def builtin_models() -> dict[str, Path]:
    manifests = sorted(BUILTIN.glob("*/manifest.json"))
    return {f"builtin:{path.parent.name}": path.parent for path in manifests}


def model_choices() -> str:
    return f"a model folder, a zip of one, or a built-in model: {', '.join(builtin_models())}"
