"""Paging through lists. A cursor is the position at which a page ended, encoded so that clients treat it as opaque."""

import base64
from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from pydantic import BaseModel, Field

from app.errors import Invalid
from app.messages import CommandHint
from app.routers.common.schemas import Strict

T = TypeVar("T")
Offset = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class Paging(Strict):
    cursor: str | None = Field(None, max_length=8_192, description="The `next_cursor` of the page before.")
    limit: int = Field(100, ge=1, le=10_000)


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


def paginate_by_key(
    paging: Paging, key_type: Any, read_after: Callable[[Any, int], list[T]], get_key: Callable[[T], object]
) -> tuple[list[T], str | None]:
    """Read a page of a list that is sorted by a key, and give the cursor of the next page if there is one."""
    after = decode_cursor(paging.cursor, key_type) if paging.cursor else None
    # One more than a page shows whether another page follows.
    found = read_after(after, paging.limit + 1)
    items = found[: paging.limit]
    cursor = encode_cursor(get_key(items[-1])) if len(found) > paging.limit else None
    return items, cursor


def paginate_by_offset(paging: Paging, read_from: Callable[[int, int], list[T]]) -> tuple[list[T], str | None]:
    """Read a page of a list by its offset, and give the cursor of the next page if there is one."""
    offset = decode_cursor(paging.cursor, Offset) if paging.cursor else 0
    found = read_from(offset, paging.limit + 1)
    cursor = encode_cursor(offset + paging.limit) if len(found) > paging.limit else None
    return found[: paging.limit], cursor


def encode_cursor(position: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(position)).decode()


def decode_cursor(cursor: str, shape: Any) -> Any:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=shape)
    except (ValueError, msgspec.DecodeError):
        hint = CommandHint(" Use next_cursor as it was given.")
        raise Invalid("The cursor is not one of this list's. Start again from its first page.", hint) from None
