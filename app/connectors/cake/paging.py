"""Reading a report page by page, and proving that it is whole."""

from collections.abc import Callable, Generator, Iterator

from app.connectors.cake.fields import DATE, Conversion, id_of
from app.connectors.cake.replies import Page
from app.connectors.decoding import text_at
from app.connectors.http import Incomplete

PAGE_SIZES = 5_000, 4_700, 4_300
"""One for each try. Conversions of one instant have no fixed order, so a new try moves the page boundaries."""
MAX_ROWS = 5_000_000

Ask = Callable[[int, int], Page]
"""The page that starts at a row, counted from 1, and has at most so many."""


def whole(ask: Ask) -> Iterator[Conversion]:
    """A conversion comes again if the report has to be read again."""
    for size in PAGE_SIZES:
        if (yield from _read(ask, size)):
            return
    raise Incomplete("CAKE's pages repeated themselves, shifted, or did not agree with its row_count.")


def _read(ask: Ask, size: int) -> Generator[Conversion, None, bool]:
    """Each page starts on the last row of the one before, which shows a shift even where no count would."""
    seen: set[str] = set()
    joint: list[str] = []
    while len(seen) <= MAX_ROWS:
        page = ask(max(len(seen), 1), size)
        keys = list(map(_key, page.conversions))
        new = keys[len(joint) :]
        if keys[: len(joint)] != joint or len(set(new) - seen) < len(new):
            return False
        yield from page.conversions[len(joint) :]
        seen.update(new)
        if not new or len(keys) < page.row_count == len(seen):
            return page.row_count in (len(seen), len(keys))
        joint = keys[-1:]
    raise Incomplete(f"One of CAKE's reports had more than {MAX_ROWS:,} rows.")


def _key(conversion: Conversion) -> str:
    # A micro event may have the id of a conversion.
    return f"{name} {text_at(conversion, DATE)}" if (name := id_of(conversion)) else repr(conversion)
