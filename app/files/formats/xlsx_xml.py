"""Streaming the XML of a workbook in bounded memory."""

from collections.abc import Iterator
from functools import lru_cache
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from app.files.limits import build_too_long_error

# Reading is slower in larger chunks.
_CHUNK_BYTES = 1 << 14
# The XML of the longest row that a file may have is shorter than this.
_MAX_HELD_BYTES = 8 << 20
_MAX_DEPTH = 64
_MAX_DISTINCT_NAMES = 5_000

EndedElement = tuple[str, str, Element]
"""The name of an element's parent, its own name, and the element."""


def read_elements(file: IO[bytes], whole: str = "") -> Iterator[EndedElement]:
    """Give each element once it has ended. Only those that are named `whole` keep their children.

    Raises `ValueError` or `ExpatError` if the XML is damaged.
    """
    builder = TreeBuilder()
    document = builder.start("", {})
    parser = expat.ParserCreate()
    parser.buffer_text = True
    # The builder is written in C, so no Python runs for each tag.
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.StartDoctypeDeclHandler = _refuse_doctype
    held = 0
    while chunk := file.read(_CHUNK_BYTES):
        parser.Parse(chunk)
        found = _take_ended(document, whole, is_open=True)
        held = 0 if found else held + len(chunk)
        if held > _MAX_HELD_BYTES:
            raise build_too_long_error("A row")
        # The parser keeps each name that it has seen.
        if len(parser.intern) > _MAX_DISTINCT_NAMES:
            raise ValueError("No spreadsheet has so many kinds of element.")
        yield from found
    parser.Parse(b"", True)
    yield from _take_ended(document, whole, is_open=False)


def read_text(element: Element) -> str:
    """Read the value of a cell or a shared string, without its formula or its guide to pronunciation."""
    text = ""
    for child in element:
        name = strip_prefix(child.tag)
        if name in ("v", "t"):
            text += child.text or ""
        elif name in ("is", "r"):
            text += read_text(child)
    return text


@lru_cache(256)
def strip_prefix(tag: str) -> str:
    return tag.rpartition(":")[2]


def _take_ended(parent: Element, whole: str, *, is_open: bool, depth: int = 0) -> list[EndedElement]:
    """Remove and return the descendants whose end tag has been read.

    While an element is open, the parser may still be adding to its last child, so that one stays.
    """
    if depth > _MAX_DEPTH:
        raise ValueError("No spreadsheet nests so deeply.")
    found = []
    parent_name = strip_prefix(parent.tag)
    unended = parent[-1:] if is_open else []
    for child in parent:
        name = strip_prefix(child.tag)
        if name != whole:
            found += _take_ended(child, whole, is_open=child in unended, depth=depth + 1)
        if child not in unended:
            found.append((parent_name, name, child))
    parent[:] = unended
    return found


def _refuse_doctype(*declaration: object) -> None:
    raise ValueError("A document type can declare entities, which expand without bound.")
