"""The terminal. Whatever came from a user or a vendor is shown as text, never as markup or escapes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

_out = Console(markup=False, highlight=False, emoji=False)
_err = Console(markup=False, highlight=False, emoji=False, stderr=True)
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", style: str | None = None) -> None:
    _out.print(_plain(text), style=style, soft_wrap=True)


def complain(text: str) -> None:
    _err.print(_plain(text), style="red", soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """The first `text_columns` are text. The rest are figures, which are never cut or wrapped."""
    columns = [Column(header, justify="left" if i < text_columns else "right") for i, header in enumerate(headers)]
    grid = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        grid.add_row(*(_plain("" if cell is None else str(cell)) for cell in row))
    grid.width = Measurement.get(_out, _out.options.update_width(10_000), grid).maximum
    _out.print(grid, crop=False)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on the terminal, and nothing in a pipe. Yields the function that moves it."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=_err, transient=True, disable=not _err.is_terminal) as bar:
        task = bar.add_task(_plain(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _plain(text: str) -> str:
    return _CONTROLS.sub(" ", text)
