"""Pages that open from disk and need no network."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from mm_leafdisease.utils.files import write_whole

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, path: Path, /, **values: object) -> None:
    """Fill `templates/<template>`, which extends `base.html`, and write it to `path`.

    Templates have a filter `number(decimals=1)` that shows an unknown value as a dash.
    """
    page = _TEMPLATES.get_template(template).render(values)
    write_whole(path, page.encode(errors="backslashreplace"))


def data_uri(content: bytes, media_type: str = "image/jpeg") -> str:
    """`content` as the `src` of an embedded picture."""
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _number(value: float | None, decimals: int = 1) -> str:
    return "–" if value is None or value != value else f"{value:,.{decimals}f}"


_TEMPLATES.filters["number"] = _number
