"""Decoding a vendor's replies. No error quotes one, since a reply can echo a password or name a buyer."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx
import msgspec

from app.connectors.base.http import FatalVendorError, RetryableVendorError
from app.errors import Invalid
from app.files import load_json

T = TypeVar("T")

UNDECODABLE = msgspec.DecodeError, UnicodeDecodeError, RecursionError
"""What msgspec may raise for bytes that are not the JSON it expects."""

Refusals = Mapping[int, tuple[str, str]]
"""A cause and a remedy for each HTTP status that no retry will change."""


def check_status(reply: httpx.Response, refusals: Refusals) -> None:
    """Raise if the reply has one of the statuses with which this vendor refuses a request."""
    if reply.status_code in refusals:
        raise FatalVendorError(*refusals[reply.status_code])


def decode_reply(
    vendor: str, content: bytes | msgspec.Raw, shape: type[T], float_hook: Callable[[str], Any] | None = None
) -> T:
    """Decode a reply. One that does not fit `shape` is worth another try, since vendors send error pages under load."""
    try:
        return msgspec.json.Decoder(shape, float_hook=float_hook).decode(content)
    except UNDECODABLE:
        raise RetryableVendorError(f"{vendor} answered with an error, or with something unreadable.") from None


def load_object(content: bytes) -> dict[str, Any] | None:
    """Load a JSON object with its numbers as text, or return None if the content is anything else."""
    try:
        document = load_json(content)
    except Invalid:
        return None
    return document if isinstance(document, dict) else None


def decode_row(raw: msgspec.Raw, shape: type[T], float_hook: Callable[[str], Any] | None = None) -> T:
    """Decode one row of a listing, so that a bad one fails alone."""
    try:
        return msgspec.json.Decoder(shape, float_hook=float_hook).decode(raw)
    except UNDECODABLE:
        raise Invalid("A row lacks a field, or has one of the wrong type.") from None


def describe_decode_error(error: Exception) -> str:
    """Say why a record could not be decoded. msgspec names the path and the expected type, never the value."""
    return str(error) if isinstance(error, msgspec.DecodeError) else "not flat UTF-8 JSON"
