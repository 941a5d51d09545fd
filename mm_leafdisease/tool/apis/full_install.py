"""Telling the user of an install without torch what a command needs."""

from importlib.util import find_spec

from mm_leafdisease.errors import InputError


def require_full_install(command: str) -> None:
    missing = [name for name in ("torch", "mmengine", "mmseg", "mmdet") if not find_spec(name)]
    if missing:
        raise InputError(
            f"`{command}` needs {', '.join(missing)}, which this install lacks. "
            "Get the full install with `pip install .` in the project's folder."
        )
