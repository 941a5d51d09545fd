"""The `--classes` option: which class a label, a flag, a mask or its pixels stand for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.formats.annotation import MaskFile
from mm_leafdisease.tool.labels.vocabulary import LESION_WORDS, class_in, is_disease_name
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, HEALTHY, IGNORE, LEAF, Flag
from mm_leafdisease.tool.tables.names import name_key

BLACK = 0x000000
GREY_STEP = 0x010101
TISSUE = -1  # a healthy part of a leaf, such as a vein: leaf in a mask, and nothing as a shape
CHECKED_FLAG = "checked"
_RESERVED = {"background": BACKGROUND, "leaf": LEAF, "ignore": IGNORE}
# Flags that describe the picture, not the disease.
_REMARKS = {*map(name_key, Flag), "ignore", "difficult", "occluded", "truncated", "main"}
_REMARKS |= {CHECKED_FLAG}
_PIXEL = re.compile(r"(?:(?P<layer>.+):)?(?P<pixel>\d+|#[0-9a-fA-F]{6})")
_EXAMPLE = '--classes "leaf=#00b000,lesion=#ff0000"'


@dataclass
class PixelClasses:
    """The class ids of a mask's pixels."""

    values: dict[int, int] = field(default_factory=dict)
    colours: dict[int, int] = field(default_factory=dict)  # by 0xRRGGBB
    foreground: int | None = None  # of all that is not zero, for a mask of one class
    if_binary: bool = False  # `foreground` rests on a name, and holds only for a two-valued mask

    def add(self, source: str, class_id: int) -> None:
        class_id = LEAF if class_id == TISSUE else class_id
        if source.startswith("#"):
            self.colours.setdefault(int(source[1:], 16), class_id)
        else:
            self.values.setdefault(int(source), class_id)

    def id_of(self, value: int | None, colour: int | None) -> int | None:
        """Grey and palette pixels have both a value and a colour."""
        if value in self.values:
            return self.values[value]
        if colour in self.colours:
            return self.colours[colour]
        # A palette may give any index to black and any colour to index 0.
        if value == 0 and (colour in (BLACK, None) or self.values or not self.colours):
            return BACKGROUND
        return BACKGROUND if colour == BLACK and (self.colours or value is None) else None


class ClassMap:
    """Class ids by label, value and colour. It grows as new lesion labels are met."""

    def __init__(self, option: str | None = None, lesion_classes: Sequence[str] = ()) -> None:
        self.pairs = _parse(option or "")
        self.lesion_classes: list[str] = []
        self.guessed: set[int] = set()  # lesion classes that only a label has named
        self._by_name = dict(_RESERVED)
        self._by_label: dict[str, int] = {}
        self._pixels: dict[str, list[tuple[str, int]]] = {}  # by layer, or "" for all
        self._diseases = {HEALTHY}
        for name in lesion_classes:
            self.id_of_class(name)
        for name, source in self.pairs:
            class_id = TISSUE if name_key(name) == HEALTHY else self.id_of_class(name)
            if self._by_label.setdefault(name_key(source), class_id) != class_id:
                raise InputError(
                    f"--classes: {source} is given to two classes. Keep one of them. For separate "
                    'masks, give their folders or endings, as in "leaf=outlines,lesion=spots".'
                )
            if found := _PIXEL.fullmatch(source):
                layer = name_key(found["layer"] or "")
                self._pixels.setdefault(layer, []).append((found["pixel"], class_id))
        self.add_diseases(self.lesion_classes)

    @property
    def has_pixels(self) -> bool:
        return bool(self._pixels)

    @property
    def keeps_empty(self) -> bool:
        """Whether the user says that labels with nothing drawn are finished."""
        return self._by_label.get("empty") == BACKGROUND

    def names_layer(self, layer: str) -> bool:
        return name_key(layer) in self._pixels or self._class_of_layer(layer) is not None

    def add_diseases(self, names: Iterable[str]) -> None:
        """Take these names for diseases without asking: a table or a model says that they are."""
        self._diseases.update(map(name_key, names))

    def is_disease(self, name: str) -> bool:
        return name_key(name) in self._diseases or is_disease_name(name)

    def explains_flag(self, flag: str) -> bool:
        key = name_key(flag)
        return key in _REMARKS or key in self._by_label or self.is_disease(flag)

    def disease_of_flag(self, flag: str) -> str | None:
        class_id = self._by_label.get(name_key(flag))
        if class_id is None:
            return flag if self.is_disease(flag) else None
        if class_id == TISSUE:
            return HEALTHY
        return self.name_of(class_id) if FIRST_LESION <= class_id < IGNORE else None

    def id_of_class(self, name: str) -> int:
        """The id of a class, which is added as a lesion class if it is new."""
        key = name_key(name)
        if key not in self._by_name:
            if FIRST_LESION + len(self.lesion_classes) == IGNORE:
                raise InputError(
                    f"The labels hold over {IGNORE - FIRST_LESION} lesion classes ({name}, ...). "
                    "Merge some with --classes."
                )
            self._by_name[key] = FIRST_LESION + len(self.lesion_classes)
            self.lesion_classes.append(name.strip())
        return self._by_name[key]

    def id_of_label(self, label: str) -> int:
        """The id of a shape's label. One that nothing explains is guessed to be a lesion."""
        key = name_key(label)
        if key in self._by_label:
            return self._by_label[key]
        if key not in self._by_name:
            class_id = self.id_of_class(label)
            if key not in LESION_WORDS:
                self.guessed.add(class_id)
        return self._by_name[key]

    def of_mask(self, mask: MaskFile) -> PixelClasses:
        """By what the option says of its layer or of all masks, then its class list or its name."""
        own = self._pixels.get(name_key(mask.layer), [])
        whole = self._class_of_layer(mask.layer)
        pixels = PixelClasses()
        if whole is not None and not own and (mask.layered or "" not in self._pixels):
            return replace(pixels, foreground=LEAF if whole == TISSUE else whole)
        given = own or self._pixels.get("", [])
        for source, class_id in given:
            pixels.add(source, class_id)
        for source, label in mask.class_list.items():
            if name_key(source) not in self._by_label:
                pixels.add(source, self.id_of_label(label))
        named = class_in(mask.layer) if mask.layered and not own and not mask.class_list else None
        if named and (named == "leaf" or not given):
            return replace(pixels, foreground=self.id_of_label(named), if_binary=True)
        return pixels

    def name_of(self, class_id: int) -> str:
        return self.lesion_classes[class_id - FIRST_LESION]

    def option_with(self, pairs: Sequence[tuple[str, str]]) -> str:
        """The option as the user should type it, with `pairs` of class and source added."""
        entries = {name_key(source): f"{name}={source}" for name, source in [*self.pairs, *pairs]}
        return f'--classes "{",".join(entries.values())}"'

    def _class_of_layer(self, layer: str) -> int | None:
        return None if layer.isdecimal() else self._by_label.get(name_key(layer))


def _parse(option: str) -> list[tuple[str, str]]:
    pairs = []
    # A comma ends a pair only where another pair follows, since labels may hold commas.
    for entry in filter(str.strip, re.split(r",(?=[^,=]*=)", option.strip(", "))):
        name, _, source = (part.strip() for part in entry.partition("="))
        if not name or not source or "=" in source or re.fullmatch(r"#.*|\d+", name):
            raise InputError(f"--classes: {entry!r} is not CLASS=SOURCE. Write it like {_EXAMPLE}.")
        if source.startswith("#") and not re.fullmatch(r"#[0-9a-fA-F]{6}", source):
            raise InputError(
                f"--classes: {source!r} is not one colour of six hex digits. Write it like "
                f"{_EXAMPLE}, and repeat the class for a second colour."
            )
        pairs.append((name, source))
    return pairs
