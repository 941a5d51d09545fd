"""Measure every leaf in many photos, into a results folder."""

import errno
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.own_output import REPORT_HTML
from mm_leafdisease.tool.report.results_page import Report
from mm_leafdisease.tool.results.folder import NamedPhoto, ResultsFolder
from mm_leafdisease.tool.results.journal import JournalEntry, Measurements, Status, file_stamp
from mm_leafdisease.tool.results.overview import Overview
from mm_leafdisease.tool.results.settings import Settings, parse_outputs, parse_px_per_mm
from mm_leafdisease.tool.results.shards import find_shard
from mm_leafdisease.tool.results.tables import measure_rows
from mm_leafdisease.tool.severity.scales import parse_scale
from mm_leafdisease.tool.structures import Flag
from mm_leafdisease.utils.files import Paths, as_paths
from mm_leafdisease.utils.progress import console, track
from mm_leafdisease.utils.threads import map_in_threads


@dataclass(frozen=True, kw_only=True)
class PredictSummary:
    """The state of the results folder: earlier runs and other shards count too."""

    out: Path
    photos: int  # all that were given
    ok: int
    no_leaf: int
    errors: dict[str, str]  # the message, by photo
    waiting: int  # photos that other shards have yet to measure; the tables come when it is 0
    leaves: int
    untrusted: int  # leaves with a serious flag
    flags: dict[Flag, int]  # leaves, by flag
    headline: str  # the severity of the trusted leaves, in words
    report: Path | None


def predict(
    photos: Paths,
    *,
    model: str | Path | Cascade,
    out: str | Path,
    save: str | Iterable[str] = ("overlays", "report"),
    dpi: float | None = None,
    px_per_mm: float | None = None,
    grades: str | None = None,
    device: str | None = None,
    shard: str | None = None,
    overwrite: bool = False,
    share: str | None = None,  # another spelling of `shard`
) -> PredictSummary:
    """Measure the photos in these files and folders, and write the tables into `out`.

    Photos that `out` already holds are not measured again. One that cannot be read gets an `error`
    row. The options are those of `leafdisease predict`; see docs/results.md.
    """
    out = Path(out)
    given = as_paths(photos)
    outputs, scale = parse_outputs(save), parse_px_per_mm(dpi, px_per_mm)
    part = find_shard(shard or share)
    bounds = None if grades is None else list(parse_scale(grades).bounds)
    found = find_photos(given, keep_unreadable=True)  # such a folder gets an error row
    if not found:
        raise InputError(f"No photos in {', '.join(map(str, given))}. Give a folder of photos.")
    inferencer = _load(model, device) if isinstance(model, str | Path) else model
    settings = Settings(
        model=inferencer.name,
        lesion_classes=list(inferencer.lesion_classes),
        save=outputs,
        px_per_mm=scale,
        grade_bounds=bounds,
    )
    folder = ResultsFolder(out, found, settings)
    report = Report(settings, dict(found)) if "report" in outputs else None

    def measure(named: NamedPhoto) -> Measurements:
        return _measure(*named, inferencer, settings, folder, report)

    try:
        pending = folder.prepare(part, overwrite=overwrite)
        own = len(part.of(found))
        if part.count > 1:
            console.print(f"Shard {part}: {own} of {len(found)} photos. --shard 1/1 takes all.")
        if len(pending) < own:
            console.print(f"Resuming: {own - len(pending)} of {own} photos are done already.")
        with folder.journal.appending() as record:
            for measured in track(map_in_threads(measure, pending), "Measuring", len(pending)):
                record(measured)
        entries = folder.entries(part)
        waiting = len(found) - len(entries)
        overview = Overview.of(map(JournalEntry.read, entries))
        if not waiting:
            folder.write_tables(entries)
            if report:
                report.write(out, entries, overview)
    except OSError as error:
        raise InputError(
            f"Cannot write in {out}: {error.strerror or error}. "
            "Put that right and run the same command, which resumes where it stopped."
        ) from error
    return PredictSummary(
        out=out,
        photos=len(found),
        ok=overview.statuses[Status.OK],
        no_leaf=overview.statuses[Status.NO_LEAF],
        errors=overview.errors,
        waiting=waiting,
        leaves=overview.leaves,
        untrusted=overview.untrusted,
        flags=dict(overview.flags.most_common()),
        headline=overview.headline,
        report=out / REPORT_HTML if report and not waiting else None,
    )


def _load(model: str | Path, device: str | None) -> Cascade:
    # The engine takes a while to import, and a mistyped option should not wait for it.
    from mm_leafdisease.tool.apis.inferencer import CascadeInferencer

    return CascadeInferencer(model, device=device)


def _measure(
    name: str,
    path: Path,
    inferencer: Cascade,
    settings: Settings,
    folder: ResultsFolder,
    report: Report | None,
) -> Measurements:
    source, stamp = str(path.absolute()), file_stamp(path)

    def failed(message: str) -> Measurements:
        return Measurements(
            photo=name, path=source, stamp=stamp, status=Status.ERROR, message=message
        )

    try:
        photo = open_photo(path)
        result = inferencer(photo)
    except (InputError, OSError) as error:
        return failed(str(error))
    except Exception as error:  # or one odd photo would stop every run at the same place
        return failed(f"{path}: could not be measured ({type(error).__name__}: {error})")
    leaves, lesions = measure_rows(result, settings)
    measured = Measurements(
        photo=name,
        path=source,
        stamp=stamp,
        status=Status.OK if leaves else Status.NO_LEAF,
        severity_pct=result.severity_pct,
        leaves=leaves,
        lesions=lesions,
    )
    try:
        folder.outputs(name).write(path, photo, result, settings.model)
        if report:
            report.note(measured, photo, result)
    except InputError as error:
        return failed(str(error))
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        return failed(f"{path}: the name is too long to add a suffix to. Shorten it.")
    return measured
