"""Grouping values by a key, or by the links between them."""

from collections.abc import Iterable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def group_by_key(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """Group the values by their keys. Unlike `itertools.groupby`, this needs no sorted input."""
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def find_connected(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map each name to the least name that it is linked to, directly or through others."""
    neighbours: dict[str, list[str]] = {}
    for left, right in links:
        neighbours.setdefault(left, []).append(right)
        neighbours.setdefault(right, []).append(left)
    roots: dict[str, str] = {}
    for root in sorted(neighbours):
        waiting = [root]
        while waiting:
            name = waiting.pop()
            if name not in roots:
                roots[name] = root
                waiting += neighbours[name]
    return roots
