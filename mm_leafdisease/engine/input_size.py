"""Change the size of the square that a config's network sees."""

from typing import Any

from mmengine.config import Config, ConfigDict


def set_input_size(cfg: Config | ConfigDict, side: int) -> None:
    """Set `side` in every pipeline and in the model. Inside a config file, pass `_base_`."""
    square = (side, side)
    sizes = dict.fromkeys(("scale", "img_scale", "crop_size", "size", "img_size"), square) | {
        "border": (-side // 2, -side // 2),  # RandomAffine cuts the mosaic back to one square
        "random_size_range": (side * 3 // 4, side * 5 // 4),
    }

    def visit(node: Any) -> None:
        if isinstance(node, dict):
            node.update({key: size for key, size in sizes.items() if node.get(key) is not None})
            if "span" in node:  # axial attention's position tables follow the map
                node["span"] = max(round(node["span"] * side / cfg.get("input_size", side)), 1)
            node = list(node.values())
        if isinstance(node, list):
            for child in node:
                visit(child)

    visit([cfg[key] for key in cfg])
    cfg["input_size"] = side
