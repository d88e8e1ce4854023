"""JSON and JSON Lines."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from app.errors import Invalid
from app.files.columns import CellType, ColumnPositions
from app.files.encoding import TextFile
from app.files.limits import (
    MAX_COLUMNS,
    MAX_RECORD_CHARS,
    build_too_long_error,
    build_too_many_columns_error,
    split_into_blocks,
)
from app.files.raw_table import SAMPLE_LINES, Block, RawTable, build_block, build_cut_short_error

_SKIM = msgspec.json.Decoder(dict[str, msgspec.Raw])
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_SPACE = re.compile(r"[ \t\r\n]*")
_MAX_NAMELESS_RECORDS = 10_000
_TOO_DEEP = "A record is nested too deeply. Send flat objects."
_PASSED = object()


class _Item(NamedTuple):
    number: int
    value: Any
    """Or why it cannot be parsed. One that is not wanted may be given as `_PASSED`."""
    chars: int


Wants = Callable[[Mapping[str, msgspec.Raw]], bool]
Items = Callable[[Wants], Iterator[_Item]]


def load_json(text: str | bytes) -> Any:
    """Parse JSON, leaving every number as text so that no amount is ever a float."""
    try:
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise Invalid(f"This is not JSON: {error}. Send it again, whole.") from None
    except (UnicodeDecodeError, RecursionError):
        raise Invalid("This is not JSON, or is nested too deeply. Send flat objects in UTF-8.") from None


def extract_cells(item: Any, names: Sequence[str], nested: Collection[str] = ()) -> Sequence[str] | Invalid:
    """Extract the named members as text, or return the reason why they cannot be."""
    if isinstance(item, Invalid):
        return item
    if not isinstance(item, dict):
        return Invalid("This is not a JSON object. Send one object for each record.")
    cells = []
    for name in names:
        value = item.get(name)
        if isinstance(value, list | dict):
            if name not in nested:
                return Invalid(f"{name} holds a list or an object. It must be text or a number.")
            try:
                value = json.dumps(value)
            except RecursionError:
                return Invalid(_TOO_DEEP)
        cell = "" if value is None else str(value)
        # JSON can spell half of a surrogate pair, which no UTF-8 text can hold.
        cells.append(cell if cell.isascii() else cell.encode(errors="replace").decode())
    return cells


def open_table(text: TextFile) -> RawTable:
    start = text.read_start()
    is_document = start.startswith("[") or start.splitlines()[0].rstrip() == "{"
    items: Items = (lambda wants: _read_document(text)) if is_document else partial(_read_lines, text)
    headers = _find_headers(items)
    nested = set(headers)
    first = (extract_cells(item.value, headers, nested) for item in islice(items(lambda _: True), SAMPLE_LINES))
    sample = [cells for cells in first if not isinstance(cells, Invalid)]
    form = "JSON" if is_document else "JSON Lines"
    return RawTable(form, headers, sample, lambda picked: _read_blocks(items, headers, picked), is_typed=True)


def _find_headers(items: Items) -> list[str]:
    """Gather the keys of every record. A null member is often left out, so any record may be the first with a key."""
    keys: dict[str, None] = {}

    def note_keys(record: Mapping[str, Any]) -> bool:
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            if len(keys) > MAX_COLUMNS:
                raise build_too_many_columns_error()
            if sum(map(len, keys)) > MAX_RECORD_CHARS:
                raise build_too_long_error("The list of the file's keys")
        return False

    nameless = 0
    for item in items(note_keys):
        if isinstance(item.value, dict):
            note_keys(item.value)
        if not keys:
            nameless += 1
            if nameless == _MAX_NAMELESS_RECORDS:
                break
    if nameless and not keys:
        raise Invalid('The JSON does not start with records. Write each as an object, like {"order_id": "1001"}.')
    return [name for name in keys if name.isprintable()]


def _read_blocks(items: Items, headers: list[str], picked: ColumnPositions) -> Iterator[Block]:
    names = [headers[position] for position in picked.values()]
    nested = {headers[position] for column, position in picked.items() if column.cell_type is CellType.NESTED}
    filters = {headers[position]: column.only for column, position in picked.items() if column.only}

    def passes_filters(record: Mapping[str, Any]) -> bool:
        return all(isinstance(record.get(name), str) and record[name].strip() in filters[name] for name in filters)

    def wants(skimmed: Mapping[str, msgspec.Raw]) -> bool:
        texts = {name: bytes(skimmed[name]).decode() for name in filters if name in skimmed}
        return passes_filters({name: _DECODER.decode(text) for name, text in texts.items()})

    for batch in split_into_blocks(items(wants), lambda item: item.chars):
        lines = []
        broken = []
        for number, value, _ in batch:
            if value is _PASSED or (isinstance(value, dict) and not passes_filters(value)):
                continue
            cells = extract_cells(value, names, nested)
            if isinstance(cells, Invalid):
                broken.append((number, str(cells)))
            else:
                lines.append((number, cells))
        yield build_block(lines, len(names), broken, len(batch) - len(lines) - len(broken))


def _read_document(text: TextFile) -> Iterator[_Item]:
    """Give the items of an array one at a time, or else the document's one value."""
    window = _DocumentBuffer(text)
    number = 1
    if not window.take("["):
        yield window.decode(number)
    elif not window.take("]"):
        yield window.decode(number)
        while window.take(","):
            number += 1
            yield window.decode(number)
        if not window.take("]"):
            raise _build_syntax_error(number, "no comma or closing bracket follows it")
    if not window.is_at_end():
        raise _build_syntax_error(number, "more text follows the end of the document")


class _DocumentBuffer:
    """A moving view of a JSON document, which always holds the whole of the next record unless that is too long."""

    def __init__(self, text: TextFile) -> None:
        self._chunks = text.read_chunks(MAX_RECORD_CHARS)
        self._text = ""
        self._position = 0
        self._has_more = True

    def take(self, mark: str) -> bool:
        """Move past this punctuation mark, if it comes next."""
        self._skip_space()
        is_next = self._text.startswith(mark, self._position)
        if is_next:
            self._position += 1
        return is_next

    def decode(self, number: int) -> _Item:
        self._skip_space()
        start = self._position
        try:
            value, self._position = _DECODER.raw_decode(self._text, start)
        except RecursionError:
            raise Invalid(_TOO_DEEP) from None
        except json.JSONDecodeError as error:
            reached = len(self._text) if error.msg.startswith("Unterminated") else error.pos
            if reached - start > MAX_RECORD_CHARS:
                raise build_too_long_error(f"Record {number:,}") from None
            raise _build_syntax_error(number, error.msg.removesuffix(" at").removesuffix(" starting")) from None
        chars = self._position - start
        if chars > MAX_RECORD_CHARS:
            raise build_too_long_error(f"Record {number:,}")
        return _Item(number, value, chars)

    def is_at_end(self) -> bool:
        self._skip_space()
        return self._position == len(self._text)

    def _skip_space(self) -> None:
        while True:
            space = _SPACE.match(self._text, self._position)
            self._position = space.end() if space else self._position
            if not self._has_more or len(self._text) - self._position > MAX_RECORD_CHARS:
                return
            chunk = next(self._chunks, "")
            self._has_more = bool(chunk)
            self._text = self._text[self._position :] + chunk
            self._position = 0


def _build_syntax_error(number: int, cause: str) -> Invalid:
    return Invalid(f"This is not JSON, at record {number:,}: {cause}. Export or download it again, whole.")


def _read_lines(text: TextFile, wants: Wants) -> Iterator[_Item]:
    for number, line in enumerate(text.read_lines(), 1):
        if not line.isspace():
            value = _parse_line(line, wants)
            if isinstance(value, Invalid) and not line.endswith(("\n", "\r")):
                raise build_cut_short_error(number)
            yield _Item(number, value, len(line))


def _parse_line(line: str, wants: Wants) -> Any:
    # Skimming is many times as fast as parsing, but it is stricter: it refuses NaN.
    with suppress(msgspec.DecodeError, RecursionError):
        if not wants(_SKIM.decode(line)):
            return _PASSED
    try:
        return load_json(line)
    except Invalid as error:
        return error
