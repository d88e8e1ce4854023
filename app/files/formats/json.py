"""JSON and JSON Lines."""

import io
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from app.errors import Invalid, TooLarge
from app.files.columns import Holds, Picked
from app.files.encoding import Text
from app.files.raw_table import BLOCK_LINES, MAX_COLUMNS, SAMPLE_LINES, Block, Table, block_of, cut_short

# One JSON document is parsed whole, at about ten times its size in memory.
MAX_JSON_DOCUMENT = 256 << 20
_SKIM = msgspec.json.Decoder(dict[str, msgspec.Raw])

Wants = Callable[[Mapping[str, msgspec.Raw]], bool]
Items = Callable[[Wants], Iterator[tuple[int, Any]]]
"""Each numbered item, or why it cannot be parsed. One that is not wanted may be given as `_PASSED`."""
_PASSED = object()


def load_json(text: str | bytes) -> Any:
    """JSON with every number left as it was spelt, so that no amount is ever a float."""
    try:
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise Invalid(f"This is not JSON: {error}. Send it again, whole.") from None
    except (UnicodeDecodeError, RecursionError):
        raise Invalid("This is not JSON, or is nested too deeply. Send flat objects in UTF-8.") from None


def json_cells(item: Any, names: Sequence[str], nested: Collection[str] = ()) -> Sequence[str] | Invalid:
    """The named members as text, or why there are none."""
    if isinstance(item, Invalid):
        return item
    if not isinstance(item, dict):
        return Invalid("This is not a JSON object. Send one object for each record.")
    cells = []
    for name in names:
        if isinstance(value := item.get(name), list | dict):
            if name not in nested:
                return Invalid(f"{name} holds a list or an object. It must be text or a number.")
            value = json.dumps(value)
        cell = "" if value is None else str(value)
        # JSON can spell half of a surrogate pair, which no UTF-8 text can hold.
        cells.append(cell if cell.isascii() else cell.encode(errors="replace").decode())
    return cells


def table(text: Text) -> Table:
    start = text.start()
    is_document = start.startswith("[") or start.splitlines()[0].rstrip() == "{"
    items = _document(text) if is_document else _lines(text)
    # A null member is often left out, so any line may be the first to have a key.
    found: dict[str, Any] = {}

    def note(item: Mapping[str, Any]) -> bool:
        if len(found) <= MAX_COLUMNS and not item.keys() <= found.keys():
            found.update(dict.fromkeys(item))
        return False

    for _, item in items(note):
        if isinstance(item, dict):
            note(item)
    headers = [name for name in found if name.isprintable()]
    first = (json_cells(item, headers, found) for _, item in islice(items(lambda _: True), SAMPLE_LINES))
    sample = [cells for cells in first if not isinstance(cells, Invalid)]
    form = "JSON" if is_document else "JSON Lines"
    return Table(form, headers, sample, lambda picked: _blocks(items, headers, picked), is_typed=True)


def _blocks(items: Items, headers: list[str], picked: Picked) -> Iterator[Block]:
    names = [headers[i] for i in picked.values()]
    nested = {headers[i] for column, i in picked.items() if column.holds is Holds.NESTED}
    filters = {headers[i]: column.only for column, i in picked.items() if column.only}

    def wants(item: Mapping[str, msgspec.Raw]) -> bool:
        return all(name in item and str(load_json(bytes(item[name]))).strip() in filters[name] for name in filters)

    remaining = items(wants)
    while batch := list(islice(remaining, BLOCK_LINES)):
        lines, broken = [], []
        for number, item in batch:
            if item is _PASSED:
                continue
            if isinstance(item, dict) and any(str(item.get(name)).strip() not in filters[name] for name in filters):
                continue
            if isinstance(cells := json_cells(item, names, nested), Invalid):
                broken.append((number, str(cells)))
            else:
                lines.append((number, cells))
        yield block_of(lines, len(names), broken, len(batch) - len(lines) - len(broken))


def _document(text: Text) -> Items:
    if text.file.seek(0, io.SEEK_END) > MAX_JSON_DOCUMENT:
        raise TooLarge(f"A JSON document may hold {MAX_JSON_DOCUMENT:,} bytes. Save it as JSON Lines.")
    document = load_json(text.whole())
    return lambda wants: enumerate(document if isinstance(document, list) else [document], 1)


def _lines(text: Text) -> Items:
    def items(wants: Wants) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(text.lines(), 1):
            if not line.isspace():
                item = _item(line, wants)
                if isinstance(item, Invalid) and not line.endswith(("\n", "\r")):
                    raise cut_short(number)
                yield number, item

    return items


def _item(line: str, wants: Wants) -> Any:
    # Skimming is many times as fast as parsing, but it is stricter: it refuses NaN.
    with suppress(msgspec.DecodeError, RecursionError, Invalid):
        if not wants(_SKIM.decode(line)):
            return _PASSED
    try:
        return load_json(line)
    except Invalid as error:
        return error
