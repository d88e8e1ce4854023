"""Reading the file that `apply` takes. No error quotes it, since a mistake may put a secret anywhere."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from app.errors import Invalid, TooLarge, describe_validation_error

MAX_BYTES = 512 << 10
MAX_DEPTH = 12

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_CAUSES = {
    "extra_forbidden": "There is no such setting here. Check its spelling and indentation",
    "string_pattern_mismatch": "A name is 1 to 64 letters, digits, dots, dashes and underscores",
    "model_type": "This must be a mapping of settings",
    "dict_type": "This must be a mapping, by name",
}

Place = tuple[str, ...]


class ConfigFile:
    """The parsed file. Every scalar stays text until its field gives it a type, so `no` and `007` are not changed.

    It is read from the parser's events, because composing nodes would expand aliases and deep nesting before they could
    be refused.
    """

    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self._path = path
        self._environment = environment
        self._lines: dict[str, int] = {}
        self._problems: list[str] = []
        self.document = self._read()
        if not self._problems:
            self._check()
        if self._problems:
            raise Invalid("\n".join(self._problems))

    def add_line_number(self, problem: str) -> str:
        """Put the nearest line number before a problem that starts with its place, such as `clients.acme: `."""
        place = problem.partition(": ")[0]
        while place and place not in self._lines:
            place = place.rpartition(".")[0]
        return self._locate(self._lines[place], problem) if place else f"{self._path}: {problem}"

    def _locate(self, line: int, problem: str) -> str:
        return f"{self._path}:{line}: {problem}"

    def _read(self) -> Any:
        if not self._path.is_file():
            raise Invalid(f"There is no file at {self._path}. Check the path.")
        if self._path.stat().st_size > MAX_BYTES:
            raise TooLarge(f"{self._path} is larger than {MAX_BYTES:,} bytes. Split it by client.")
        try:
            events = yaml.parse(self._path.read_bytes(), yaml.BaseLoader)
            documents = [
                self._parse_value(next(events), events, ())
                for event in events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            remedy = "Check its indentation and quotes. Inside { } or [ ], a ${NAME} needs quotes."
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise Invalid(self._locate(line, f"This is not YAML. {remedy}")) from None
        except (yaml.YAMLError, ValueError, OverflowError):
            raise Invalid(f"{self._path} is not text. Save it as UTF-8.") from None
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise Invalid(f"{self._path} must hold one YAML document, which starts with `clients:`.")
        return documents[0]

    def _parse_value(self, event: Any, events: Iterator[Any], place: Place) -> Any:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent) or event.tag:
            raise Invalid(
                self._locate(line, "Aliases (*) and tags (!) are not read. Write the value out, or quote it.")
            )
        if len(place) > MAX_DEPTH:
            raise Invalid(self._locate(line, f"This is nested more than {MAX_DEPTH} deep, which no setting is."))
        if isinstance(event, yaml.ScalarEvent):
            return self._parse_scalar(event, place, line)
        if isinstance(event, yaml.SequenceStartEvent):
            members = enumerate(_iterate_members(events))
            return [self._parse_value(member, events, (*place, str(index))) for index, member in members]
        found: dict[str, Any] = {}
        for key in _iterate_members(events):
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarEvent) or key.value in found:
                raise Invalid(self._locate(line, "This key is given twice, or is not text. Give each name once."))
            self._lines[".".join((*place, key.value))] = line
            found[key.value] = self._parse_value(next(events), events, (*place, key.value))
        return found

    def _parse_scalar(self, event: yaml.ScalarEvent, place: Place, line: int) -> str | None:
        text = event.value
        if not event.style and text in ("null", "~"):
            return None
        is_secret = _holds_secret(place)
        reference = _REFERENCE.fullmatch(text)
        problem = None
        if not (text or event.style):
            problem = "The value is missing. Give one, write {} for an empty mapping, or take the line out."
        elif is_secret and reference:
            text = self._environment.get(reference[1], "")
            if not text:
                problem = f"The variable {reference[1]} is unset or empty. Export it."
        elif is_secret and (not _is_public(place[-1]) or "${" in text):
            problem = "A secret may not be written in the file. Put it in a variable, and write only ${NAME}."
        elif "${" in text:
            problem = "Only webhook_secret, credentials and notify take ${NAME}. Write this value out."
        if problem:
            self._problems.append(self._locate(line, problem))
        return text

    def _check(self) -> None:
        # Imported here, or every command would wait for FastAPI to load.
        from app.routers.apply import Listing

        try:
            Listing.model_validate(self.document)
        except ValidationError as invalid:
            for error in invalid.errors():
                cause = _CAUSES.get(error["type"]) or describe_validation_error(error)
                place = ".".join(str(part) for part in error["loc"] if part != "[key]")
                self._problems.append(self.add_line_number(f"{place}: {cause}."))


def _iterate_members(events: Iterator[Any]) -> Iterator[Any]:
    """Yield the first event of each member of the collection that has just begun."""
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            return
        yield event


def _holds_secret(place: Place) -> bool:
    """Tell whether a place is in `clients.NAME.notify`, or in a secret setting of `clients.NAME.connectors.NAME`."""
    match place:
        case (_, _, "notify", *_) | (_, _, _, _, "webhook_secret" | "credentials", *_):
            return True
    return False


def _is_public(credential: str) -> bool:
    # Imported here, or every command would wait for the connectors to load.
    from app.connectors import VENDORS

    return any(credential in vendor.public_credentials for vendor in VENDORS.values())
