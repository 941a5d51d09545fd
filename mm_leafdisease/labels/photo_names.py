"""Finding the photos that a cell of a typed table means."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from mm_leafdisease.errors import InputError
from mm_leafdisease.labels.names import folded
from mm_leafdisease.labels.table import Row


class PhotoNames:
    """Photo names with "/", found by path or folder, or by any shorter form that fits only one."""

    def __init__(self, names: Iterable[str]) -> None:
        self._photos: dict[str, list[str]] = defaultdict(list)  # by their own path and folders
        self._whole: dict[str, set[str]] = defaultdict(set)
        self._tails: dict[str, set[str]] = defaultdict(set)
        for name in names:
            path = PurePosixPath(name)
            for place in map(str, (path, *path.parents[:-1])):
                self._photos[place].append(name)
                stem = place.removesuffix(path.suffix) if place == name else place
                for spelling in {folded(place), folded(stem)}:
                    self._whole[spelling].add(place)
                    parts = spelling.split("/")
                    for start in range(1, len(parts)):
                        self._tails["/".join(parts[start:])].add(place)

    def find(self, row: Row) -> list[str]:
        """The photos that the row's `photo` names; none if it names nothing."""
        typed = tidy_path(row["photo"])
        if typed in self._photos:
            return self._photos[typed]
        places = sorted(self._whole.get(folded(typed)) or self._tails.get(folded(typed), ()))
        if len(places) > 1:
            raise InputError(
                f"{row.where}: {row['photo']} could be {places[0]} or {places[1]}. "
                "Give its whole path, with the suffix."
            )
        return self._photos[places[0]] if places else []


def tidy_path(typed: str) -> str:
    """A typed path with "/" between its parts, and nothing around them."""
    return str(PurePosixPath(typed.replace("\\", "/")))
