"""Reading the JSON index of a stored folder, whose format is numbered."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from mm_leafdisease.errors import InputError

Index = TypeVar("Index", bound=BaseModel)


class _Numbered(BaseModel):
    format: int


def parse_stored(kind: type[Index], text: bytes, path: Path, newest_format: int) -> Index:
    """Check `text` against `kind`; refuse a damaged file, or one from a later release."""
    try:
        number = _Numbered.model_validate_json(text).format
        if number > newest_format:
            raise InputError(
                f"{path} has format {number}, newer than this release reads ({newest_format}): "
                "upgrade mm_leafdisease."
            )
        return kind.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"]), first["msg"]])
        raise InputError(f"{path} is damaged ({cause}): copy or make it again.") from None
