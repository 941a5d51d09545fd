"""Finding the photos that a cell of a typed table means."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.tables.names import folded
from mm_leafdisease.tool.tables.reader import TableRow


class PhotoNames:
    """Photo names with "/", found by path or folder, or by any shorter form that fits only one."""

    def __init__(self, names: Iterable[str]) -> None:
        self._photos: dict[str, list[str]] = defaultdict(list)  # by their own path and folders
        for name in names:
            for place in accumulate(name.split("/"), "{}/{}".format):
                self._photos[place].append(name)

    def matches(self, typed: str) -> list[str]:
        """The paths, of photos or folders, that `typed` could mean."""
        if (typed := tidy_path(typed)) in self._photos:
            return [typed]
        whole, tails = self._loose_forms
        return sorted(whole.get(folded(typed)) or tails.get(folded(typed)) or [])

    def find(self, row: TableRow) -> list[str]:
        """The photos that the row's `photo` names; none if it names nothing."""
        places = self.matches(row["photo"])
        if len(places) > 1:
            raise InputError(
                f"{row.where}: {row['photo']} could be {places[0]} or {places[1]}. "
                "Give its whole path, with the suffix."
            )
        return self._photos[places[0]] if places else []

    @cached_property
    def _loose_forms(self) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
        """Paths by their spellings in any case and with no suffix: whole, and less some folders."""
        whole, tails = defaultdict(set), defaultdict(set)
        for place, names in self._photos.items():
            stem = place.rsplit(".", 1)[0] if names == [place] else place
            for spelling in folded(place), folded(stem):
                whole[spelling].add(place)
                parts = spelling.split("/")
                for start in range(1, len(parts)):
                    tails["/".join(parts[start:])].add(place)
        return whole, tails


def tidy_path(typed: str) -> str:
    """A typed path with "/" between its parts, and nothing around them."""
    return str(PurePosixPath(typed.replace("\\", "/")))
