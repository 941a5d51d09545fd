"""How MMEngine finds our components and configs, without `predict` paying to import it."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from mm_leafdisease.errors import InputError

PACKAGE = Path(__file__).parents[1]
CONFIGS = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"
COMPONENT_PACKAGES = ("engine", "models", "datasets", "evaluation")

_registered = False


def config_path(name: str) -> Path:
    """The shipped config of this name, such as `spot_aspp.py`, in a wheel or a checkout."""
    if not (CONFIGS / name).is_file():
        shipped = sorted(path.relative_to(CONFIGS).as_posix() for path in CONFIGS.rglob("*.py"))
        choices = ", ".join(c for c in shipped if not c.startswith(("_base_", "earlier")))
        raise InputError(f"{name}: no such config is shipped. Choose one of {choices}.")
    return CONFIGS / name


def config_of_revision(name: str, revision: int) -> str:
    """The shipped config that builds this revision of the architecture of `name`."""
    earlier = f"earlier/{Path(name).stem}_r{revision}.py"
    return earlier if (CONFIGS / earlier).is_file() else name


def register_all() -> None:
    """Put every component in MMEngine's root registries, where MMSeg and MMDet both look."""
    global _registered
    if _registered:
        return
    _registered = True  # Set first: the imports below lead back here.
    try:
        for package in COMPONENT_PACKAGES:
            import_module(f"mm_leafdisease.{package}")
    except BaseException:
        _registered = False
        raise


def register_when_needed() -> None:
    """Register now if MMEngine is loaded, or else as soon as MMSeg or MMDet is."""
    if "mmengine" in sys.modules:
        register_all()
    else:
        sys.meta_path.insert(0, _AfterToolboxImport())


class _AfterToolboxImport(MetaPathFinder, Loader):
    """Wraps the first import of a toolbox. Hooking mmengine itself would be a circular import."""

    searching = False

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname not in ("mmseg", "mmdet") or _registered or self.searching:
            return None
        self.searching = True
        try:
            spec = find_spec(fullname)
        finally:
            self.searching = False
        if spec and spec.loader:
            spec.loader_state, spec.loader = spec.loader, self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        assert spec is not None
        loader = spec.loader = module.__loader__ = spec.loader_state
        loader.exec_module(module)
        register_all()
