import numpy as np
import pytest
from labels.label_files import (
    COLOURS,
    LEAF,
    LESION,
    LESION_BOX,
    by_name,
    labelme,
    masked,
    only_photo,
    problems,
    severities,
    shape,
    survey,
    write,
)

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.split import split

RUST, SCAB = shape("rust", LESION_BOX), shape("scab", (50, 20, 60, 30))
SECOND_LEAF = shape("leaf", (100, 70, 150, 110))


def knows(photo):
    return photo.has_boxes, photo.has_outlines, photo.has_lesions


def names(photo):
    return [leaf.disease for leaf in photo.leaves]


def test_each_set_teaches_only_what_it_labels(folder):
    labelme(folder / "outlines" / "a.jpg", [LEAF])
    labelme(folder / "spots" / "b.jpg", [RUST, SCAB])
    labelme(folder / "spots" / "clean.jpg", [])
    masked(folder / "both", "c")
    labels = read_labels([folder / name for name in ("outlines", "spots", "both")], COLOURS)
    assert labels.lesion_classes == ("lesion", "rust", "scab")
    assert [(knows(photo), photo.disease) for photo in labels.photos] == [
        ((True, True, False), None),
        ((False, False, True), "rust"),
        ((False, False, True), "healthy"),
        ((True, True, True), None),
    ]


def test_in_a_set_with_lesions_a_bare_leaf_is_healthy_and_a_bare_lesion_has_a_leaf(folder):
    for name, shapes in {"a": [LEAF, LESION], "b": [LEAF], "c": [LESION], "d": []}.items():
        labelme(folder / f"{name}.jpg", shapes)
    for given in (folder, sorted(folder.glob("*.json"))):
        found = survey(given, "background=empty")
        _, bare_leaf, bare_lesion, nothing = found.labels.photos
        assert severities(bare_leaf) == [0]
        assert knows(bare_lesion) == (False, False, True)
        assert (knows(nothing), nothing.leaves) == ((True, True, True), ())
        assert problems(found) == [("NO_OUTLINE", "c.json")]


def test_a_folder_with_no_lesion_drawn_is_healthy_only_if_someone_says_so(folder):
    labelme(folder / "sick" / "a.jpg")
    labelme(folder / "other" / "b.jpg", [LEAF])
    labelme(folder / "Healthy leaves" / "c.jpg", [LEAF])
    found = survey(folder)
    assert problems(found) == [("LESIONS_UNKNOWN", "b.json")]
    assert knows(by_name(found)["other/b.jpg"]) == (True, True, False)
    assert severities(by_name(found)["Healthy leaves/c.jpg"]) == [0]
    write(folder / "diseases.csv", "photo,disease\nother,healthy\n")
    assert severities(by_name(survey(folder))["other/b.jpg"]) == [0]


@pytest.mark.parametrize(
    ("label", "option", "severity"),
    [
        ("hole", "background=hole", 12.5),
        ("vein", "healthy=vein", 10),
        ("no rust", "healthy=no rust", 10),
        ("glare", "ignore=glare", 12.5),
        ("phoma", "phoma=phoma", 30),
    ],
)
def test_an_unknown_label_is_asked_about(folder, label, option, severity):
    labelme(folder / "a.jpg", [LEAF, RUST, shape(label, (50, 15, 70, 55))])
    with pytest.raises(InputError, match=f'--classes "background={label}"'):
        read_labels([folder])
    assert severities(only_photo(folder, option)) == [severity]


def test_a_name_that_a_table_or_a_model_has_is_not_asked_about(folder):
    labelme(folder / "a.jpg", [LEAF, shape("phoma", LESION_BOX)])
    assert survey(folder).suggested_option == '--classes "phoma=phoma"'
    assert severities(*read_labels([folder], diseases=["Phoma"]).photos) == [10]
    write(folder / "diseases.csv", "photo,disease\na,phoma\n")
    assert severities(only_photo(folder)) == [10]


def test_an_unknown_flag_is_asked_about(folder):
    labelme(folder / "a.jpg", flags={"reviewed": True, "rust": True})
    labelme(
        folder / "b.jpg", [{**LEAF, "flags": {"phoma": True}}, LESION], flags={"reviewed": True}
    )
    option = "ignore=reviewed,phoma=phoma"
    with pytest.raises(InputError, match=f'--classes "{option}"'):
        read_labels([folder])
    found = survey(folder, option)
    assert [names(photo) for photo in found.labels.photos] == [["rust"], ["phoma"]]
    assert (found.labels.lesion_classes, problems(found)) == (("lesion",), [])


def test_labels_guessed_to_be_lesions_with_no_leaf_are_pointed_out(folder):
    labelme(folder / "a.jpg", [RUST])
    assert problems(survey(folder)) == [("ONLY_LESIONS", "set")]
    assert problems(survey(folder, "rust=rust")) == []


def test_a_class_that_covers_nothing_is_dropped(folder):
    masked(folder)
    found = survey(folder, f"scab=#0000ff,{COLOURS}")
    assert found.labels.lesion_classes == ("lesion",)
    assert found.labels.photos[0].masks().classes.max() == 2
    assert problems(found) == [("UNUSED_CLASS", "--classes")]


def test_with_several_classes_a_leaf_is_named_for_its_largest(folder):
    labelme(folder / "a.jpg", [LEAF, RUST, SCAB, SECOND_LEAF, shape("scab", (110, 80, 111, 81))])
    labelme(folder / "b.jpg", [LEAF, SCAB])
    two, one = survey(folder).labels.photos
    assert (names(two), two.disease) == (["rust", "healthy"], None)
    assert (names(one), one.disease) == (["scab"], "scab")


def test_one_class_names_no_disease(folder):
    labelme(folder / "a.jpg", [LEAF, RUST])
    assert read_labels([folder]).diseases == ()


def test_names_come_from_the_table_then_flags_then_lesions(folder):
    for name in "abcde":
        flags = {"Mildew": name in "ab", "rust": False}
        labelme(folder / f"{name}.jpg", [LEAF, RUST, SCAB], flags=flags)
    labelme(
        folder / "f.jpg", [LEAF, RUST, {**SECOND_LEAF, "flags": {"virus": True, "occluded": True}}]
    )
    write(
        folder / "Diseases.csv", "Photo;Disease\nA.JPG;SCAB \nd.jpg;\ne;rust\ne;scab\nzz.jpg;rust\n"
    )
    found = survey(folder)
    assert [names(photo) for photo in found.labels.photos] == [
        ["scab"],
        ["mildew"],
        ["rust"],
        [None],
        [None],
        ["rust", "virus"],
    ]
    assert [kind for kind, _ in problems(found)] == ["NAME_CONFLICT", "SEVERAL_NAMES", "TABLE_ROW"]


def test_a_photos_disease_does_not_pass_to_several_leaves(folder):
    labelme(folder / "a.jpg", [LEAF, LESION, SECOND_LEAF], flags={"rust": True})
    photo = only_photo(folder)
    assert (photo.disease, names(photo)) == ("rust", [None, None])


def test_a_diseased_leaf_with_no_lesion_drawn_has_no_severity(folder):
    labelme(folder / "a.jpg")
    labelme(folder / "b.jpg", [LEAF], flags={"rust": True})
    found = survey(folder)
    assert knows(by_name(found)["b.jpg"]) == (True, True, False)
    assert problems(found) == [("ONLY_NAMED", "b.json")]


def test_leaves_named_healthy_can_be_scored_without_any_lesion_in_their_set(folder):
    labelme(folder / "a.jpg", [LEAF], flags={"Healthy": True})
    assert not only_photo(folder).has_lesions
    assert severities(*read_labels([folder], lesion_classes=["rust"]).photos) == [0]


def test_a_table_row_that_fits_two_photos_stops(folder):
    labelme(folder / "x" / "1.jpg")
    labelme(folder / "y" / "1.jpg")
    write(folder / "diseases.csv", "photo,disease\n1.jpg,rust\n")
    with pytest.raises(InputError, match=r"line 2: 1\.jpg could be x/1\.jpg or y/1\.jpg"):
        read_labels([folder])
    write(folder / "diseases.csv", "photo,disease\nx\\1.jpg,rust\ny,scab\n")
    assert [photo.disease for photo in read_labels([folder]).photos] == ["rust", "scab"]


def test_a_slip_in_a_name_is_pointed_out_but_related_names_are_not(folder):
    spellings = ["mildew", "Mildew", "mildwe", "early_blight", "late_blight", "rust1", "rust2"]
    for number, name in enumerate(spellings):
        labelme(folder / f"{number}.jpg", [LEAF, shape(name, LESION_BOX)])
    (problem,) = survey(folder, "mildwe=mildwe").problems
    assert "2.json: 'mildwe'" in str(problem)


def test_a_set_that_is_mostly_lost_or_has_no_labels_stops(folder):
    with pytest.raises(InputError, match="no labels were found"):
        read_labels([folder])
    for name in "abc":
        labelme(folder / f"{name}.jpg", photo=name == "a")
    with pytest.raises(InputError, match="2 of 3 labels are left out"):
        read_labels([folder])
    with pytest.raises(InputError, match="count twice"):
        read_labels([folder, folder / "a.json"])


def test_a_prepared_folder_reads_like_its_labels(drawn_labels, leaf_dataset):
    raw = read_labels([drawn_labels], lesion_classes=["other", "rust"])
    prepared = read_labels([leaf_dataset], lesion_classes=["other", "rust"])
    assert prepared.lesion_classes == raw.lesion_classes
    stored = {photo.name: photo for photo in prepared.photos}
    for photo in raw.photos:
        assert stored[photo.name].leaves == photo.leaves
        np.testing.assert_array_equal(stored[photo.name].masks().classes, photo.masks().classes)


def test_a_disease_has_one_spelling_across_sets_and_takes_the_models(folder):
    labelme(folder / "one" / "a.jpg", flags={"late_blight": True})
    labelme(folder / "two" / "b.jpg", flags={"Late blight": True})
    sets = [folder / "one", folder / "two"]
    assert read_labels(sets).diseases == ("late_blight",)
    assert read_labels(sets, diseases=["Late-Blight"]).diseases == ("Late-Blight",)


def test_a_small_split_never_holds_out_healthy_leaves_alone(folder):
    for number in range(10):
        labelme(folder / f"{number}.jpg", [LEAF, LESION] if number % 3 else [LEAF])
    labels = read_labels([folder])
    for seed in range(30):
        assert any(severities(photo)[0] for photo in split(labels, seed=seed)[1].photos)
