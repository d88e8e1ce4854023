"""Reading a vendor's JSON."""

from typing import Any

import msgspec

UNDECODABLE = msgspec.DecodeError, UnicodeDecodeError, RecursionError
"""What msgspec may raise for bytes that are not the JSON it expects."""


def text_at(found: Any, *path: str) -> str:
    """A value of a document from `load_json`. Empty if the path leads nowhere, or to a list or an object."""
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    # JSON can spell half of a surrogate pair, which no UTF-8 text can hold.
    return str(found).encode(errors="replace").decode().strip() if isinstance(found, str | bool) else ""
