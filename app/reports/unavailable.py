"""A figure that cannot be given is null, with the reason."""

from collections.abc import Mapping
from typing import Any

UNAVAILABLE = "For each value that is null, why."


def with_reasons(figures: Mapping[str, object]) -> dict[str, Any]:
    """Text in place of a figure is why there is none."""
    unavailable = {name: value for name, value in figures.items() if isinstance(value, str)}
    return {**figures, **dict.fromkeys(unavailable), "unavailable": unavailable}
