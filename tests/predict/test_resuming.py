import errno
import json
from pathlib import Path

import pytest
from predict.colour_cascade import ColourCascade, draw_photo, read_rows, tables

from mm_leafdisease import InputError, predict


@pytest.fixture
def unbroken(photos, tmp_path):
    predict(photos, model=ColourCascade(), out=tmp_path / "unbroken")
    return tables(tmp_path / "unbroken")


def measured(photos, out, **options):
    """Run predict, and give the names of the sound photos that reached the model."""
    model = ColourCascade()
    predict(photos, model=model, out=out, **options)
    return sorted(set(model.seen) - {"cut.png"})


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_killed_run_resumes_to_the_same_tables(photos, out, unbroken):
    with pytest.raises(KeyboardInterrupt):
        predict(photos, model=ColourCascade(stop_at="4.png"), out=out)
    assert not tables(out)
    (journal,) = out.glob(".journal/*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-30])
    partial = out / "overlays" / f".{'0' * 32}.partial"
    partial.touch()
    assert measured(photos, out) == ["3.png", "4.png", "bare.png", "two.png"]
    assert tables(out) == unbroken
    assert not partial.exists()


@pytest.mark.parametrize("writes_that_fit", [0, 3, 7])
def test_a_full_disk_loses_nothing(photos, out, unbroken, monkeypatch, writes_that_fit):
    write_bytes, room = Path.write_bytes, iter(range(writes_that_fit))

    def write_until_full(path, content):
        if next(room, None) is None:
            write_bytes(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        with pytest.raises(InputError, match=r"No space left.*same command"):
            measured(photos, out)
    assert all(len(content) != 10 for content in files(out).values())
    measured(photos, out)
    assert tables(out) == unbroken


def test_only_changed_added_and_mended_photos_are_measured_again(photos, out, tmp_path):
    measured(photos, out)
    assert measured(photos, out) == []
    draw_photo(photos / "1.png", rust_width=50)
    draw_photo(photos / "new.png")
    draw_photo(photos / "cut.png")
    (photos / "2.png").write_bytes(b"")
    (out / "overlays/3.png.jpg").unlink()
    assert measured(photos, out) == ["1.png", "3.png", "new.png"]
    assert not (out / "overlays/2.png.jpg").exists()
    measured(photos, tmp_path / "fresh")
    assert tables(out) == tables(tmp_path / "fresh")


def test_a_photo_that_changes_during_the_run_is_measured_again_by_the_next(photos, out):
    class Interfering(ColourCascade):
        def __call__(self, photo):
            result = super().__call__(photo)
            if photo.path.name == "1.png":
                draw_photo(photo.path, rust_width=50)
            return result

    assert predict(photos, model=Interfering(), out=out).waiting == 0
    assert measured(photos, out) == ["1.png"]


def test_a_fault_in_one_photo_does_not_stop_the_rest(photos, out):
    class Faulty(ColourCascade):
        def __call__(self, photo):
            if photo.path.name == "1.png":
                raise MemoryError
            return super().__call__(photo)

    summary = predict(photos, model=Faulty(), out=out)
    assert ("MemoryError" in summary.errors["1.png"], summary.ok) == (True, 4)


def test_moved_photos_and_results_resume(photos, out, tmp_path):
    measured(photos, out)
    assert measured(photos.rename(tmp_path / "p"), out.rename(tmp_path / "r")) == []
    assert (tmp_path / "r/report.html").read_text("utf-8").count("data:image/jpeg") == 6


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"model": ColourCascade("colours@00000002")}, "colours@00000001, not colours@00000002"),
        ({"save": "masks"}, "--save overlays,report, not masks"),
        ({"px_per_mm": 3.0}, "per mm none, not 3"),
        ({"grades": "1,5"}, "--grades none, not 1"),
    ],
)
def test_other_settings_are_refused(photos, out, other, cause):
    measured(photos, out)
    before = files(out)
    with pytest.raises(InputError, match=f"{cause}.*--overwrite"):
        predict(photos, out=out, **{"model": ColourCascade(), **other})
    assert files(out) == before


@pytest.mark.parametrize("name", ["1.png", "other.png"])
def test_other_photos_do_not_replace_earlier_results(tmp_path, out, name):
    measured(draw_photo(tmp_path / "day1/1.png").parent, out)
    with pytest.raises(InputError, match=r"1\.png.*--overwrite"):
        measured(draw_photo(tmp_path / "day2" / name, rust_width=30).parent, out)


def test_overwrite_removes_our_files_and_no_others(photos, out):
    measured(photos, out)
    theirs = [draw_photo(out / "overlays/mine.png"), draw_photo(out / "figure.png")]
    assert len(measured(photos, out, save="none", overwrite=True)) == 6
    left = {path for path in files(out) if path.parent.name != ".journal"}
    assert left == {*theirs, *(out / name for name in ("leaves.csv", "lesions.csv", "photos.csv"))}


def test_a_table_that_we_did_not_write_needs_overwrite(photos, out):
    out.mkdir()
    (out / "leaves.csv").write_text("mine")
    with pytest.raises(InputError, match=r"leaves\.csv.*--overwrite"):
        measured(photos, out)
    assert files(out) == {out / "leaves.csv": b"mine"}
    assert len(measured(photos, out, overwrite=True)) == 6


def test_a_model_that_cannot_be_opened_overwrites_nothing(photos, out, tmp_path):
    measured(photos, out)
    before = files(out)
    with pytest.raises(InputError):
        predict(photos, model=tmp_path / "absent", out=out, overwrite=True)
    assert files(out) == before


@pytest.mark.parametrize("inside", [".", "results"])
def test_results_among_the_photos_are_not_measured(photos, inside):
    save = "masks,overlays,labelme"
    with pytest.raises(KeyboardInterrupt):
        predict(photos, model=ColourCascade(stop_at="4.png"), out=photos / inside, save=save)
    for _ in range(2):
        measured(photos, photos / inside, save=save)
        assert len(read_rows(photos / inside / "photos.csv")) == 7


def test_a_journal_cannot_point_outside_its_folder(photos, out, tmp_path):
    measured(photos, out)
    outside = draw_photo(tmp_path / "outside.jpg")
    (journal,) = out.glob(".journal/*.jsonl")
    journal.write_text(journal.read_text().replace('"photo": "1.png"', '"photo": "../../outside"'))
    with pytest.raises(InputError, match="outside"):
        measured(photos, out, overwrite=True)
    assert outside.exists()


def test_results_of_a_newer_format_are_refused(photos, out):
    measured(photos, out)
    path = out / ".journal/settings.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 2}))
    with pytest.raises(InputError, match="newer release"):
        measured(photos, out)


@pytest.mark.parametrize("torchrun", [True, False])
def test_shards_merge_into_the_tables_of_one_run(photos, out, unbroken, monkeypatch, torchrun):
    seen = []
    for rank in (2, 0, 1):
        assert not tables(out)
        if torchrun:
            for name, value in {"TORCHELASTIC_RUN_ID": 1, "RANK": rank, "WORLD_SIZE": 3}.items():
                monkeypatch.setenv(name, str(value))
        seen += measured(photos, out, overwrite=True, shard=None if torchrun else f"{rank + 1}/3")
    assert len(seen) == len(set(seen)) == 6
    assert tables(out) == unbroken
    assert (out / "report.html").read_text("utf-8").count("data:image/jpeg") == 6


def test_one_run_finishes_what_shards_left(photos, out, unbroken):
    assert predict(photos, model=ColourCascade(), out=out, share="1/2").waiting == 3
    assert measured(photos, out) == ["2.png", "4.png", "bare.png"]
    assert tables(out) == unbroken


def test_a_shard_never_wipes_other_results(photos, out):
    measured(photos, out)
    with pytest.raises(InputError, match="shards do not overwrite"):
        measured(photos, out, save="none", shard="1/2", overwrite=True)


def test_a_clusters_variables_alone_leave_no_photo_out(photos, out, monkeypatch):
    for name in ("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_MIN", "RANK"):
        monkeypatch.setenv(name, "1")
    for name in ("SLURM_ARRAY_TASK_COUNT", "SLURM_ARRAY_TASK_MAX", "WORLD_SIZE"):
        monkeypatch.setenv(name, "3")
    assert len(measured(photos, out)) == 6


def test_an_edited_table_is_not_written_over(photos, out, unbroken):
    measured(photos, out)
    table = out / "leaves.csv"
    table.write_bytes(edited := table.read_bytes().replace(b"1.png", b"mine.png"))
    with pytest.raises(InputError, match=r"leaves\.csv has been edited"):
        measured(photos, out)
    assert table.read_bytes() == edited
    table.rename(out / "corrected.csv")
    assert (measured(photos, out), tables(out)["leaves.csv"]) == ([], unbroken["leaves.csv"])
