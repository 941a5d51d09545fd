"""Everything that can be wrong with labels: its cause, its cure, and what we do about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum
from pathlib import Path

from mm_leafdisease.errors import InputError


class Level(StrEnum):
    STOP = "Stop"  # going on would take a guess that could give a wrong number
    LEFT_OUT = "Left out"
    NOTE = "Note"


class Kind(Enum):
    """The heading under which the files that share a problem are listed."""

    UNKNOWN_COLOUR = Level.STOP, "masks, colours or values that --classes does not cover."
    AMBIGUOUS_LABEL = Level.STOP, "labels and flags whose meaning is not certain."
    LABELLED_TWICE = Level.STOP, "photos with two label files. Merge them, or keep one."
    BAD_TABLE = Level.STOP, "tables that cannot be read."
    UNUSABLE_SET = Level.STOP, "sets with too little that can be used."

    UNREADABLE = Level.LEFT_OUT, "files that cannot be read."
    NO_PHOTO = Level.LEFT_OUT, "labels with no photo. Give the photo and its labels one name."
    WHICH_PHOTO = (
        Level.LEFT_OUT,
        "labels that fit several photos. Put each beside its photo, or rename the photos.",
    )
    WRONG_SIZE = (
        Level.LEFT_OUT,
        "labels of another size than their photo. Use the photo that they were drawn on.",
    )
    INVERTED_MASK = Level.LEFT_OUT, "masks whose marked area fills the edge of the photo."

    UNLABELLED = Level.NOTE, "photos with no labels. They are not used, and not taken as healthy."
    NOT_LABELS = Level.NOTE, "files in no label format that we know. They are not used."
    SECOND_FORMAT = Level.NOTE, "photos labelled in two formats. Only the first is used."
    FLAGGED_IGNORE = Level.NOTE, "photos flagged __ignore__. They are not used."
    EMBEDDED_PHOTO = (
        Level.NOTE,
        "label files whose photo is missing or has changed. The copy inside them is used.",
    )
    STORED_FRAME = (
        Level.NOTE,
        "labels drawn without the photo's EXIF orientation. They are rotated to match.",
    )
    UNSURE_FRAME = (
        Level.NOTE,
        "labels that fit their photo with or without its EXIF orientation. They are taken as "
        "upright: look at them on the contact sheet.",
    )
    NO_AREA = (
        Level.NOTE,
        "points, lines or boxes where an area is needed. What they mark is unknown in these "
        "photos, not absent. Redraw them as polygons, or map their label to background.",
    )
    EMPTY_SHAPE = Level.NOTE, "shapes that cover no pixel. They are dropped: redraw them."
    LESION_RECTANGLE = (
        Level.NOTE,
        "lesions drawn as rectangles. All of each counts as diseased: use polygons if it is not.",
    )
    LESION_OUTSIDE = (
        Level.NOTE,
        "lesions outside any leaf. The part outside does not count: outline their leaf.",
    )
    ALL_LESION = (
        Level.NOTE,
        "mask regions that are all lesion. Each is a leaf of 100%: paint its leaf if it is not.",
    )
    COVERED_LEAF = (
        Level.NOTE,
        "leaves outlined twice. One outline is dropped.",
    )
    NO_OUTLINE = (
        Level.NOTE,
        "photos where a leaf has no outline, unlike others in the set. They give no severity.",
    )
    ONLY_NAMED = (
        Level.NOTE,
        "photos named for a disease, with no lesion drawn. They give no severity: draw the "
        "lesions, or name them healthy.",
    )
    ONLY_LESIONS = (
        Level.NOTE,
        "sets where nothing is called leaf. Every label is taken for a lesion, and there is no "
        "severity. If one is the leaf, say so with --classes leaf=LABEL.",
    )
    NOTHING_DRAWN = (
        Level.NOTE,
        "labels with nothing drawn. They are taken as unfinished, and not used. If these photos "
        "hold nothing to draw, add background=empty to --classes.",
    )
    LESIONS_UNKNOWN = (
        Level.NOTE,
        "photos with no lesion mask, or in a folder where no lesion is drawn. They give no "
        "severity. If they are healthy, name them or their folder healthy in diseases.csv.",
    )
    UNUSED_MASK = (
        Level.NOTE,
        "images that look like masks, and are not used. To use them, add leaf=NAME or lesion=NAME "
        "to --classes, with the name that follows each.",
    )
    TYPO = Level.NOTE, "names that differ by one letter. They are kept apart: correct any slip."
    UNUSED_CLASS = Level.NOTE, "classes that cover no pixel in these labels."
    TABLE_ROW = Level.NOTE, "table rows that are not used."
    SEVERAL_NAMES = Level.NOTE, "more than one disease name. The disease is unknown: keep one."
    NAME_CONFLICT = Level.NOTE, "disease names at odds with the lesions drawn. Both are kept."
    DUPLICATES = Level.NOTE, "near-duplicate photos. Automatic splits keep them on one side."
    LEAK = (
        Level.NOTE,
        "validation photos with a copy in training, or in a group with a training photo. Their "
        "scores are optimistic: keep each photo and its copies on one side.",
    )
    UNEDITED = (
        Level.NOTE,
        "files that are still exactly as a model wrote them. They are trained on, but never scored "
        "on. Correct each, or tick its flag `checked` if it is right.",
    )

    def __init__(self, level: Level, heading: str) -> None:
        self.level = level
        self.heading = heading

    @property
    def is_failure(self) -> bool:
        """Whether a photo that was given, with its labels, could not be used."""
        return self.level is Level.LEFT_OUT and self is not Kind.NO_PHOTO


@dataclass(frozen=True)
class Problem:
    kind: Kind
    path: Path
    detail: str = ""

    def __str__(self) -> str:
        # An InputError's message already starts with its file.
        if self.detail.startswith(str(self.path)):
            return self.detail
        return f"{self.path}: {self.detail}" if self.detail else str(self.path)


class LabelError(InputError):
    """A problem that ends the reading of one file."""

    def __init__(self, kind: Kind, path: Path, detail: str = "") -> None:
        self.problem = Problem(kind, path, detail)
        super().__init__(str(self.problem))


def describe_problems(problems: Iterable[Problem], *, most: int | None = None) -> list[str]:
    """Lines of text, gravest last, with at most `most` files under each heading."""
    by_kind: dict[Kind, list[Problem]] = {kind: [] for kind in reversed(Kind)}
    for problem in problems:
        by_kind[problem.kind].append(problem)
    lines = []
    for kind, found in by_kind.items():
        if found:
            shown = found if most is None or kind.level is Level.STOP else found[:most]
            lines.append(f"{kind.level} ({len(found)}): {kind.heading}")
            lines += [f"  {problem}" for problem in shown]
            if len(shown) < len(found):
                lines.append(f"  and {len(found) - len(shown)} more; `leafdisease check` lists all")
    return lines
