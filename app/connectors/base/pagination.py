"""Reading a listing to its end, and proving that it is whole. A pull may remove what a listing lacks."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from app.connectors.base.http import IncompleteListing

T = TypeVar("T")


class CursorPage(NamedTuple, Generic[T]):
    items: Sequence[T]
    next_cursor: str | None
    """None on the last page. It is empty if the vendor says that more follows and gives no cursor."""


def paginate_by_cursor(
    vendor: str,
    first_page: CursorPage[T],
    fetch: Callable[[str], CursorPage[T]],
    max_pages: int,
    *,
    prefetch: bool = False,
) -> Iterator[T]:
    """Yield the items of every page. With `prefetch`, the next page is fetched while the caller reads this one."""
    page = first_page
    used_cursors = {""}
    with ThreadPoolExecutor(1) as pool:
        for _ in range(max_pages):
            cursor = page.next_cursor
            if cursor is None:
                yield from page.items
                return
            if cursor in used_cursors:
                raise IncompleteListing(f"{vendor} repeated a page, or gave no cursor for the next.")
            used_cursors.add(cursor)
            fetching = pool.submit(fetch, cursor) if prefetch else None
            yield from page.items
            page = fetching.result() if fetching else fetch(cursor)
    raise IncompleteListing(f"{vendor} listed more than {max_pages:,} pages.")


class OverlappingPages:
    """Checks pages that are read by offset, where each starts on the last item of the one before.

    The overlap shows that no item slipped between two pages, even where no count would.
    """

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()
        self._overlap: Sequence[Hashable] = ()

    @property
    def count(self) -> int:
        return len(self._seen)

    @property
    def next_offset(self) -> int:
        """Get the offset, from 0, at which the next page must start."""
        return len(self._seen) - len(self._overlap)

    def add_page(self, keys: Sequence[Hashable], *, overlap_next: bool = True) -> int | None:
        """Add a page by its items' keys, and count the new ones. Return None if it has shifted or repeats an item."""
        repeated = len(self._overlap)
        new = keys[repeated:]
        if list(keys[:repeated]) != list(self._overlap) or len(set(new) - self._seen) < len(new):
            return None
        self._seen.update(new)
        self._overlap = keys[-1:] if overlap_next else ()
        return len(new)


def require_in_range(vendor: str, at: datetime | None, earliest: datetime, latest: datetime) -> None:
    """Raise if a listed record lies outside the range, both ends included. Vendors ignore a filter they do not know."""
    if at is not None and not earliest <= at <= latest:
        raise IncompleteListing(f"{vendor} listed records of other days than those asked for.")
