"""Messages whose remedy names an option. Each surface spells the option in its own way: as a flag, or as a field."""

import shlex
from collections.abc import Callable, Iterable

from msgspec import Struct


class Option(Struct, frozen=True, tag=True):
    """An option of an import, by its name in the API, such as `Option("date_order", "dmy")`."""

    name: str
    value: str | None = None

    def __str__(self) -> str:
        flag = f"--{self.name.replace('_', '-')}"
        return flag if self.value is None else f"{flag} {shlex.quote(self.value)}"


class CommandHint(Struct, frozen=True, tag=True):
    """A sentence about a command or a route. Pages leave it out, since they have links instead."""

    text: str

    def __str__(self) -> str:
        return self.text


Part = str | Option | CommandHint
Message = str | tuple[Part, ...]


def compose(*pieces: Message | Part) -> Message:
    """Put messages and parts together in order. The result is plain text if they all are."""
    parts = tuple(part for piece in pieces for part in list_parts(piece))
    return spell(parts) if all(isinstance(part, str) for part in parts) else parts


def join_parts(separator: str, pieces: Iterable[Message | Part]) -> Message:
    separated = [part for piece in pieces for part in (separator, piece)]
    return compose(*separated[1:])


def list_parts(message: Message | Part) -> tuple[Part, ...]:
    return message if isinstance(message, tuple) else (message,)


def spell(message: Message, spell_part: Callable[[Part], str] = str) -> str:
    """Write a message as text. By default, options are spelt as the command line takes them."""
    return "".join(map(spell_part, list_parts(message)))


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
