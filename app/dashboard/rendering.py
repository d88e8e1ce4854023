"""Templates, and what each of them can use."""

import zlib
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.dashboard import words
from app.dashboard.links import Links
from app.reports.wording import counted

STATIC = Path(__file__).parent / "static"
# The address changes with the files, so that no browser keeps an old one after an upgrade.
STATIC_URL = f"/static/{zlib.crc32(b''.join(file.read_bytes() for file in sorted(STATIC.glob('*.*')))):x}"

_templates = Environment(
    loader=PackageLoader("app.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "counted": counted,
    "money": words.money,
    "percent": words.percent,
    "number": words.number,
    "day": words.day,
    "moment": words.moment,
    "elapsed": words.elapsed,
    "label": words.label,
    "name_field": words.name_field,
    "plain": words.plain,
    "in_the_form": words.in_the_form,
}
_templates.globals["static"] = STATIC_URL


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """The page's frame shows as much as is known so far, so an error keeps its navigation and its filters."""
    visitor, client, view = (getattr(request.state, name, None) for name in ("visitor", "client", "view"))
    frame = {
        "request": request,
        "visitor": visitor,
        "client": client,
        "view": view,
        "links": view.links if view else Links(client.name if client else None),
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(frame | values), status)
