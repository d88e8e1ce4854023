"""Templates, and what each of them can use."""

import zlib
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.dashboard import formatting
from app.dashboard.links import Links
from app.messages import format_count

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
    "counted": format_count,
    "money": formatting.format_money,
    "percent": formatting.format_percent,
    "number": formatting.format_number,
    "day": formatting.format_day,
    "moment": formatting.format_time,
    "elapsed": formatting.format_elapsed,
    "label": formatting.get_label,
    "name_field": formatting.name_field,
    "name_group": formatting.name_group,
    "word_message": formatting.word_message,
}
_templates.globals["static"] = STATIC_URL


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """Render a page. Its frame shows as much as is known so far, so an error keeps its navigation and its filters."""
    user, client, context = (getattr(request.state, name, None) for name in ("user", "client", "context"))
    frame = {
        "request": request,
        "user": user,
        "client": client,
        "context": context,
        "links": context.links if context else Links(client.name if client else None),
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(frame | values), status)
