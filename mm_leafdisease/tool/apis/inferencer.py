"""The cascade, for use from Python."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Self, overload

import numpy as np
from PIL import Image

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.apis.devices import check_device
from mm_leafdisease.tool.apis.full_install import require_full_install
from mm_leafdisease.tool.cascade.loading import load_exported
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.overlay import draw_overlay
from mm_leafdisease.tool.imaging.photo import Photo, open_photo
from mm_leafdisease.tool.model_folder import StageName, open_model_folder
from mm_leafdisease.tool.own_output import RUN_SETTINGS
from mm_leafdisease.tool.results.outputs import PhotoOutputs
from mm_leafdisease.tool.structures import PhotoResult, Pixels
from mm_leafdisease.utils.output_dir import check_output_dir
from mm_leafdisease.utils.threads import map_in_threads

Checkpoint = tuple[str | Path, str | Path]  # a config, and a checkpoint trained with it
InMemory = Pixels | Image.Image | Photo
Source = str | Path | InMemory
SAVED = ("masks", "overlays")


@dataclass(frozen=True, kw_only=True, eq=False)
class InferenceResult(PhotoResult):
    """A `PhotoResult` that knows its photo."""

    source: Source = field(repr=False)  # as given, so that a file's pixels are not kept
    visualization: Pixels | None = field(default=None, repr=False)  # `draw()` as an RGB array

    @property
    def path(self) -> Path | None:
        return Path(self.source) if isinstance(self.source, str | Path) else None

    def draw(self) -> Image.Image:
        """The photo with its leaves outlined and numbered, and their lesions tinted."""
        return Image.fromarray(_overlay_rgb(_opened(self.source), self))


class CascadeInferencer(Cascade):
    """Measures every leaf in photos. One instance may be called from many threads.

    >>> result = CascadeInferencer("model")("photo.jpg")
    >>> [leaf.severity_pct for leaf in result.leaves]

    `model` is a model folder, a zip of one, or `builtin:NAME`. `device` is `cpu` (the default:
    the exported stages, without torch), `cuda` or `cuda:N`.
    """

    def __init__(self, model: str | Path | Cascade, *, device: str | None = None) -> None:
        loaded = model if isinstance(model, Cascade) else _load(model, check_device(device))
        super().__init__(loaded.manifest, loaded.networks, loaded.ood, loaded.name)
        self._unnamed = count()

    @classmethod
    def from_checkpoints(
        cls,
        *,
        detector: Checkpoint | None = None,
        outline: Checkpoint | None = None,
        lesions: Checkpoint | None = None,
        classifier: Checkpoint | None = None,
        device: str | None = None,
    ) -> Self:
        """Link stages trained with the stock tools, each a (config, checkpoint) pair, in torch."""
        require_full_install("from_checkpoints")
        from mm_leafdisease.tool.fitting.trained_stage import load_checkpoints, torch_cascade

        device = check_device(device)
        given: dict[StageName, Checkpoint | None] = {
            "detector": detector,
            "outline": outline,
            "lesions": lesions,
            "classifier": classifier,
        }
        return cls(torch_cascade(load_checkpoints(given), device))

    @overload
    def __call__(
        self, inputs: InMemory, /, *, out_dir: str | Path | None = ..., return_vis: bool = ...
    ) -> InferenceResult: ...
    @overload
    def __call__(
        self,
        inputs: str | Path | Iterable[Source],
        /,
        *,
        out_dir: str | Path | None = ...,
        return_vis: bool = ...,
    ) -> InferenceResult | list[InferenceResult]: ...
    def __call__(
        self,
        inputs: Source | Iterable[Source],
        /,
        *,
        out_dir: str | Path | None = None,
        return_vis: bool = False,
    ) -> InferenceResult | list[InferenceResult]:
        """One result for a file, a BGR array or a PIL image; a list for a folder or a list.

        `out_dir` gets each photo's overlay and mask. `return_vis` fills `visualization`.
        """
        out = Path(out_dir) if out_dir else None
        if out:
            check_output_dir(out, (), overwrite=True)
            (out / RUN_SETTINGS.parent).mkdir(parents=True, exist_ok=True)  # marks it as ours
        measure = super().__call__

        def run(named: tuple[str, Source]) -> InferenceResult:
            name, source = named
            photo = _opened(source)
            result = InferenceResult(**vars(measure(photo)), source=source)
            if out:
                PhotoOutputs(out, name, SAVED).write(Path(name), photo, result, self.name)
            if return_vis:
                return replace(result, visualization=_overlay_rgb(photo, result))
            return result

        if not isinstance(inputs, str | Path | np.ndarray | Image.Image | Photo):
            return list(map_in_threads(run, self._named(inputs)))
        named = self._named([inputs])
        return list(map_in_threads(run, named)) if _is_folder(inputs) else run(next(named))

    def detect(self, photo: Source) -> tuple[np.ndarray, np.ndarray]:
        return super().detect(_opened(photo))

    def _named(self, inputs: Iterable[Source]) -> Iterator[tuple[str, Source]]:
        """Each photo, with a name for its saved files that no other of them has."""
        taken: set[str] = set()
        for given in inputs:
            found: list[tuple[str, Source]]
            if not isinstance(given, str | Path):
                found = [(f"{next(self._unnamed):06d}.png", given)]
            elif not _is_folder(given):
                found = [(Path(given).name, given)]
            elif not (found := list(find_photos([given]))):
                raise InputError(f"No photos in {given}. Give a folder of photos.")
            for name, source in found:
                unique = f"{len(taken):06d}_{name}" if name.casefold() in taken else name
                taken.add(unique.casefold())
                yield unique, source


def _is_folder(source: Source) -> bool:
    return isinstance(source, str | Path) and Path(source).is_dir()


def _opened(source: Source) -> Photo:
    return source if isinstance(source, Photo) else open_photo(source)


def _overlay_rgb(photo: Photo, result: PhotoResult) -> Pixels:
    return np.ascontiguousarray(draw_overlay(photo.pixels(), result)[..., ::-1])


def _load(model: str | Path, device: str) -> Cascade:
    folder = open_model_folder(model)
    if device == "cpu":
        return load_exported(folder)
    from mm_leafdisease.tool.fitting.trained_stage import load_trained_stage

    names = [name for name, spec in folder.manifest.stages.items() if spec.config and spec.weights]
    on_gpu = {name: load_trained_stage(folder, name).in_torch(device) for name in names}
    cascade = load_exported(folder, on_gpu)
    if on_gpu:
        cascade.name += "+cuda"  # its answers differ a little from the exported stages'
    return cascade
