"""The errors that users can act on. Every message gives the cause and the remedy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from app.messages import Message, Part, compose, spell


class Problem(Exception):
    """An error that a user can act on. Its message is safe to show, store and log."""

    status = 400
    code = "bad_request"
    """Names the kind of error for programs. Unlike the message, it never changes."""

    def __init__(self, *pieces: Message | Part) -> None:
        self.message = compose(*pieces)
        super().__init__(spell(self.message))


class Unauthorized(Problem):
    status = 401
    code = "unauthorized"


class Forbidden(Problem):
    status = 403
    code = "forbidden"


class NotFound(Problem):
    status = 404
    code = "not_found"


class Conflict(Problem):
    status = 409
    code = "conflict"


class TooLarge(Problem):
    status = 413
    code = "too_large"


class Invalid(Problem):
    status = 422
    code = "invalid"


class NeedsConfirming(Invalid):
    code = "needs_confirming"


@dataclass
class UnknownWord:
    """A status or type in a file that does not say whether money moved."""

    column: str
    word: str
    field_name: str
    lines: int = 0
    amounts: dict[str, Decimal] = field(default_factory=dict)
    """By currency."""


class UnknownWords(Invalid):
    code = "unknown_words"

    def __init__(self, message: Message, words: list[UnknownWord]) -> None:
        super().__init__(message)
        self.words = words


class StorageUnavailable(Exception):
    """ClickHouse could not do what was asked. The same call may work later."""


def describe_validation_error(error: Mapping[str, Any]) -> str:
    """Give the cause of one of pydantic's errors. It never includes the input, which may be a secret."""
    cause: str = error["msg"]
    return cause.removeprefix("Value error, ").rstrip(".")
