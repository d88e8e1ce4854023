"""The terminal. Whatever came from a user or a vendor is shown as text, never as markup or escapes."""

import json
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


def print_line(text: str = "", style: str | None = None) -> None:
    _out.print(_strip_controls(text), style=style, soft_wrap=True)


def print_error(text: str) -> None:
    _err.print(_strip_controls(text), style="red", soft_wrap=True)


def print_json(reply: object) -> None:
    print(json.dumps(reply, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """Print a table. The first `text_columns` are text. The rest are numbers, which are never cut or wrapped."""
    columns = [Column(header, justify="left" if i < text_columns else "right") for i, header in enumerate(headers)]
    grid = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        grid.add_row(*(_strip_controls("" if cell is None else str(cell)) for cell in row))
    grid.width = Measurement.get(_out, _out.options.update_width(10_000), grid).maximum
    _out.print(grid, crop=False)


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Show a progress bar on a terminal, and nothing in a pipe. Yield the function that moves it."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=_err, transient=True, disable=not _err.is_terminal) as bar:
        task = bar.add_task(_strip_controls(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _strip_controls(text: str) -> str:
    return _CONTROLS.sub(" ", text)
