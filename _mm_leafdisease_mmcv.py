"""Stand in for `mmcv._ext`, which mmcv-lite lacks and MMSeg and MMDet import regardless.

A .pth file imports this module when Python starts, since scripts import those toolboxes before
any plugin. It must therefore stay outside the package and import nothing but `sys` until used.
"""

import sys


def nms(boxes, scores, iou_threshold, offset):
    """mmcv's operator: `offset` 1 counts a box's last row and column as inside it."""
    from torchvision.ops import nms

    boxes = boxes.float()
    return nms(boxes + boxes.new_tensor([0, 0, offset, offset]), scores.float(), iou_threshold)


def missing_operator(name):
    """A function that explains itself when called; mmcv checks on import that each one exists."""
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*args, **kwargs):
        raise NotImplementedError(
            f"The mmcv operator {name} is compiled code, which mmcv-lite does not have. "
            "Uninstall mmcv-lite and install mmcv 2.1.0 to use it."
        )

    return refuse


class StandInFinder:
    """Last on `sys.meta_path`, so that a compiled extension is always found first."""

    def find_spec(self, name, path=None, target=None):
        if name != "mmcv._ext":
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        module.nms = nms
        module.__getattr__ = missing_operator


sys.meta_path.append(StandInFinder())
