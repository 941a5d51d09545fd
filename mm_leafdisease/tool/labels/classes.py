"""The `--classes` option: which class a label, a mask value or a mask colour stands for."""

import re
from collections.abc import Sequence

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, IGNORE, LEAF
from mm_leafdisease.tool.tables.names import name_key

BLACK = 0x000000
GREY_STEP = 0x010101
LESION_WORDS = {"lesion", "lesions", "disease", "diseased"}  # sure lesions, of no named disease
_RESERVED = {"background": BACKGROUND, "leaf": LEAF, "ignore": IGNORE}
_EXAMPLE = '--classes "leaf=#00b000,lesion=#ff0000"'


class ClassMap:
    """Class ids by label, value and colour. It grows as new lesion labels are met."""

    def __init__(self, option: str | None = None, lesion_classes: Sequence[str] = ()) -> None:
        self.pairs = _parse(option or "")
        self.lesion_classes: list[str] = []
        self.values: dict[int, int] = {}
        self.colours: dict[int, int] = {}  # by 0xRRGGBB
        self.guessed: set[int] = set()  # lesion classes that only a label has named
        self._by_name = dict(_RESERVED)
        self._by_label: dict[str, int] = {}
        for name in lesion_classes:
            self.id_of_class(name)
        for name, source in self.pairs:
            class_id = self.id_of_class(name)
            if self._by_label.setdefault(name_key(source), class_id) != class_id:
                raise InputError(f"--classes: {source} is given to two classes. Keep one of them.")
            if source.startswith("#"):
                self.colours[int(source[1:], 16)] = class_id
            elif source.isdecimal():
                self.values[int(source)] = class_id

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

    def id_of_pixel(self, value: int | None, colour: int | None) -> int | None:
        """The id of a mask pixel. Grey and palette pixels have both a value and a colour."""
        if value in self.values:
            return self.values[value]
        if colour in self.colours:
            return self.colours[colour]
        # A palette may give any index to black and any colour to index 0.
        if value == 0 and (colour in (BLACK, None) or self.values or not self.colours):
            return BACKGROUND
        return BACKGROUND if colour == BLACK and (self.colours or value is None) else None

    def name_of(self, class_id: int) -> str:
        return self.lesion_classes[class_id - FIRST_LESION]

    def option_with(self, pairs: Sequence[tuple[str, str]]) -> str:
        """The option as the user should type it, with `pairs` of class and source added."""
        text = ",".join(f"{name}={source}" for name, source in dict.fromkeys([*self.pairs, *pairs]))
        return f'--classes "{text}"'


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
