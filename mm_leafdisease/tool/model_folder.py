"""The model folder: a manifest, and the files that it names by their hashes."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, StringConstraints

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.crops import Sizing
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE
from mm_leafdisease.utils.builtin_models import builtin_models, model_choices
from mm_leafdisease.utils.files import digest, write_whole
from mm_leafdisease.utils.output_dir import check_output_dir
from mm_leafdisease.utils.versioned_json import parse_stored

MANIFEST = "manifest.json"
FORMAT = 2  # the newest; a folder is written in the oldest that holds it
MAX_FILE_BYTES = 2**31

StageName = Literal["detector", "outline", "lesions", "classifier"]
View = Literal["photo", "box", "cutout"]
Precision = Literal["float32", "bfloat16", "int8"]
FileName = Annotated[str, StringConstraints(pattern=r"^[a-z]+-[0-9a-f]{12}\.[a-z]+$")]


class StageSpec(BaseModel):
    """The input that a stage's network expects, and where it is stored."""

    view: View
    side: Annotated[int, Field(ge=32, le=4096)]
    shape: Literal["area", "stretch", "pad", "trim"]
    knows_outline: bool = False  # of a lesion network: its background class can be believed
    tells_leaves_apart: bool = False  # of an outline network: it marks edges, and gives `extents`
    lesion_shift: Annotated[float, Field(ge=-5, le=5)] = 0  # added to the lesion classes' logits
    # Of an adapted lesion stage: the weights of its logit, L*, a*, b* and 1, and whether its
    # class and disease names are withheld, as they are of another crop.
    correction: Annotated[tuple[FiniteFloat, ...], Field(min_length=5, max_length=5)] | None = None
    unnamed: bool = False
    precision: Precision = "float32"  # of the ONNX file; `bfloat16` is an older name for float32
    onnx: FileName | None = None
    self_test: FileName | None = None
    config: Annotated[str, StringConstraints(pattern=r"^(\w+/)?\w+\.py$")] | None = None  # shipped
    revision: int = 1  # of that config's architecture
    weights: FileName | None = None
    steps: int | None = None

    @property
    def sizing(self) -> Sizing:
        return Sizing(self.side, self.shape)


class Manifest(BaseModel):
    format: int = 1
    recipe: str | None = None
    lesion_classes: Annotated[tuple[str, ...], Field(max_length=IGNORE - FIRST_LESION)] = ()
    diseases: tuple[str, ...] = ()
    stages: Annotated[dict[StageName, StageSpec], Field(min_length=1)]
    colour: bool = True  # whether the training photos had any
    norms: FileName | None = None  # the `OODDetector`
    training: dict[str, Any] = {}  # for the reader: seed, photo counts, scores
    learnt_from: list[str] = []  # the `photo_digest` of each training photo

    @property
    def files(self) -> list[str]:
        names = [name for spec in self.stages.values() for name in (spec.onnx, spec.weights)]
        names += [spec.self_test for spec in self.stages.values()]
        return [name for name in [*names, self.norms] if name]


def file_name(stem: str, suffix: str, content: bytes) -> str:
    """A name that changes with the content, so a new model never writes over an old one's file."""
    return f"{stem}-{digest(content)}{suffix}"


@dataclass(frozen=True)
class ModelFolder:
    """An opened model folder. Nothing in it is ever run as code."""

    root: Path | zipfile.Path
    manifest: Manifest
    name: str

    def read(self, name: str) -> bytes:
        content = _read(self.root / name)
        if digest(content) not in name:
            raise InputError(f"{self.root / name} is damaged: copy the model folder again.")
        return content


def open_model_folder(model: str | Path) -> ModelFolder:
    """Open a model folder, a zip of one, or `builtin:NAME`."""
    path = builtin_models().get(str(model), Path(model))
    if not path.exists():
        raise InputError(f"There is no {model}. Give {model_choices()}.")
    root = _zipped_root(path) if zipfile.is_zipfile(path) else path
    if not (root / MANIFEST).is_file():
        raise InputError(f"{model} is not a model folder (no {MANIFEST}). Give {model_choices()}.")
    text = _read(root / MANIFEST)
    manifest = parse_stored(Manifest, text, path / MANIFEST, FORMAT)
    for name in manifest.files:
        if not (root / name).is_file():
            raise InputError(f"{model} is damaged ({name} is missing): copy the folder again.")
    # The hash leaves out the model's history, so that it changes only when the answers can.
    settings = manifest.model_dump_json(exclude={"training", "learnt_from"}, exclude_defaults=True)
    name = path.resolve().name.removesuffix(".zip")
    return ModelFolder(root, manifest, f"{name}@{digest(settings.encode())[:8]}")


def claim_model_folder(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder that already holds a model, unless it is to be replaced."""
    check_output_dir(folder, [MANIFEST], overwrite=overwrite)
    if (folder / MANIFEST).exists():
        _stored_manifest(folder)


def write_model_folder(folder: Path, manifest: Manifest, files: Mapping[str, bytes]) -> None:
    """Replace the model in `folder` in one step: until the manifest lands, the old one is whole."""
    earlier = _stored_manifest(folder).files if (folder / MANIFEST).exists() else []
    # An older release would ignore what it does not know, and give other numbers.
    specs = manifest.stages.values()
    newer = any(spec.correction or spec.unnamed or spec.tells_leaves_apart for spec in specs)
    manifest = manifest.model_copy(update={"format": 2 if newer else 1})
    for name, content in files.items():
        write_whole(folder / name, content)
    write_whole(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    for name in set(earlier) - set(manifest.files):
        (folder / name).unlink(missing_ok=True)


def _stored_manifest(folder: Path) -> Manifest:
    return parse_stored(Manifest, (folder / MANIFEST).read_bytes(), folder / MANIFEST, FORMAT)


def _zipped_root(path: Path) -> zipfile.Path:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError(f"{path} is a damaged zip file: copy it again.") from None
    if any(entry.file_size > MAX_FILE_BYTES for entry in archive.infolist()):
        raise InputError(f"{path} unpacks to a file over the limit of 2 GB: it is not a model.")
    found = [name for name in archive.namelist() if name.rpartition("/")[2] == MANIFEST]
    return zipfile.Path(archive, min(found, key=len, default=MANIFEST).removesuffix(MANIFEST))


def _read(path: Path | zipfile.Path) -> bytes:
    try:
        return path.read_bytes()
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged: copy the zip file again.") from None
