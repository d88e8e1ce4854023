"""`functools.cached_property` without its lock, which before Python 3.12 is one for all instances of a class.

With it, one client's slow vendor or large report would hold up every other client's.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):  # noqa: N801
    def __init__(self, work: Callable[[Any], T]) -> None:
        self._work = work

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = self._work(instance)
        # Python finds an instance's own attribute before a descriptor without `__set__`, so this runs only once.
        instance.__dict__[self._work.__name__] = value
        return value
