"""Deciding how to read a column from all of its values: which mark is the decimal one, or which part is the day."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from app.errors import Invalid
from app.messages import Option, join_parts

_KEPT = 10_000
# Values that fit only another reading are strays while there is just one, or they are outnumbered by this much.
_OUTNUMBERED = 20


class Question(NamedTuple):
    about: str
    option: str


class FormatEvidence:
    """The distinct values that are not the same under every reading, by the readings that they allow."""

    def __init__(self, question: Question, readings: Sequence[str]) -> None:
        self._question = question
        self._readings = readings
        self._values: dict[frozenset[str], set[str]] = {}

    def add(self, value: str, results: Mapping[str, object]) -> None:
        """Add a value. `results` has what it means under each reading that it allows."""
        is_unanimous = len(results) == len(self._readings) and len(set(results.values())) == 1
        if results and not is_unanimous:
            kept = self._values.setdefault(frozenset(results), set())
            if len(kept) < _KEPT:
                kept.add(value)

    @property
    def proven(self) -> str | None:
        readings = self._readings
        winners = (
            candidate
            for candidate in readings
            if all(self._beats(candidate, rival) for rival in readings if rival != candidate)
        )
        return next(winners, None)

    def decide(self, header: str, stated: str | None, others: Iterable["FormatEvidence"]) -> str:
        """Choose the user's reading, or else the column's own, or else the one that the file's other columns prove."""
        about, option = self._question
        proven = self.proven
        against = self._list_allowing(proven, stated) if stated and proven else []
        if len(against) > 1:
            raise Invalid(
                f"The column {header!r} holds {min(against)!r}, which does not fit ",
                Option(option, stated),
                ". Leave out ",
                Option(option),
                ", or correct it.",
            )
        reading = stated or proven or (not self._values and self._readings[0])
        if reading:
            return reading
        possible = [candidate for candidate in self._readings if all(candidate in allowed for allowed in self._values)]
        elsewhere = {other.proven for other in others} - {None}
        found = [candidate for candidate in possible if candidate in elsewhere]
        if len(elsewhere) == 1 and found:
            return found[0]
        examples = sorted(min(values) for allowed, values in self._values.items() if possible or len(allowed) == 1)
        quoted = " and ".join(map(repr, examples[:2] or [min(next(iter(self._values.values())))]))
        choices = join_parts(" or ", (Option(option, candidate) for candidate in possible or self._readings))
        raise Invalid(f"The column {header!r} holds {quoted}, and {about} cannot be told from it. Add ", choices)

    def _beats(self, candidate: str, rival: str) -> bool:
        proofs = len(self._list_allowing(candidate, rival))
        strays = len(self._list_allowing(rival, candidate))
        return proofs > strays and (strays <= 1 or strays * _OUTNUMBERED <= proofs)

    def _list_allowing(self, candidate: str, but_not: str) -> list[str]:
        groups = (values for allowed, values in self._values.items() if candidate in allowed and but_not not in allowed)
        return [value for values in groups for value in values]
