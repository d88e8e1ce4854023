"""Parsing a profile's YAML. Every error names its line."""

import re
from collections.abc import Collection
from typing import Literal, NoReturn, cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl
import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from app.connectors.generic.normalize.fields import FILE_FIELDS
from app.errors import Invalid
from app.files.profile import (
    MAX_PROFILE_CHARS,
    MAX_RULES,
    MAX_TERMS,
    MONEY_FIELDS,
    RESULTS,
    Condition,
    Profile,
    Rule,
    Term,
    parse_result,
)
from app.ledger.money import parse_currency

_MAX_DEPTH = 8
_QUOTE = "Put quotes around text that holds a colon, a question mark or a bracket."
_KEYS = ("name", "recognize", "columns", "rules", "currency", "timezone", "source", "columns_vary")


def parse_profile(text: str) -> Profile:
    if len(text) > MAX_PROFILE_CHARS:
        raise Invalid(f"The profile is longer than {MAX_PROFILE_CHARS:,} characters. Shorten it.")
    root = _compose(text)
    entries = _parse_mapping(root, _KEYS)
    if "columns" not in entries:
        _fail(root, "It has no columns. Add them, as in columns: {order_id: Ref, amount: Total}.")
    rules = _parse_list(entries.get("rules"))
    if len(rules) > MAX_RULES:
        _fail(entries["rules"], f"There are more than {MAX_RULES} rules. One rule can list many values.")
    columns = _parse_mapping(entries["columns"], FILE_FIELDS)
    return Profile(
        name=_parse_text(entries.get("name")) or "your profile",
        recognize=tuple(_parse_texts(node) for node in _parse_list(entries.get("recognize"))),
        columns={field: _parse_terms(field, node) for field, node in columns.items()},
        rules=tuple(map(_parse_rule, rules)),
        currency=_parse_currency(entries.get("currency")),
        timezone=_parse_timezone(entries.get("timezone")),
        source=_parse_text(entries.get("source")),
        columns_vary=_parse_flag(entries.get("columns_vary")),
    )


def _compose(text: str) -> Node:
    """Parse the YAML into nodes, which keep their line numbers and leave every value as text."""
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            line = event.start_mark.line + 1 if event.start_mark else 1
            if depth > _MAX_DEPTH:
                raise _build_error(line, "It is nested too deeply.")
            if isinstance(event, yaml.AliasEvent):
                raise _build_error(line, "Aliases are not read. Write the value out, or quote text that starts with *.")
        root: Node | None = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise _build_error(mark.line + 1 if mark else 1, f"This is not YAML: {error.problem}. {_QUOTE}") from None
    except yaml.reader.ReaderError as error:
        raise _build_error(
            text.count("\n", 0, error.position) + 1, "It holds a control character. Delete it."
        ) from None
    if root is None:
        raise _build_error(1, "It is empty.")
    return root


def _parse_terms(field: str, node: Node) -> tuple[Term, ...]:
    nodes = _parse_list(node)
    if len(nodes) > MAX_TERMS:
        _fail(node, f"A field may have at most {MAX_TERMS} columns.")
    terms = (_parse_term(field, item) for item in nodes)
    return tuple(term for term in terms if term.column)


def _parse_term(field: str, node: Node) -> Term:
    if not isinstance(node, MappingNode):
        return Term(_parse_text(node))
    entries = _parse_mapping(node, ("column", "pattern", "subtract", "unless"))
    if "column" not in entries:
        _fail(node, "column is missing.")
    subtract = _parse_flag(entries.get("subtract"))
    if subtract and field not in MONEY_FIELDS:
        _fail(node, f"Only money can be subtracted, and {field} is not money.")
    pattern = _parse_pattern(entries.get("pattern"))
    return Term(_parse_text(entries["column"]), pattern, subtract, _parse_condition(entries.get("unless")))


def _parse_pattern(node: Node | None) -> str:
    pattern = _parse_text(node)
    if node is None or not pattern:
        return ""
    try:
        has_one_group = re.compile(pattern).groups == 1
        pl.Series([""]).str.extract(pattern)
    except (re.error, RecursionError, OverflowError, pl.exceptions.PolarsError):
        has_one_group = False
    if not has_one_group:
        _fail(node, "pattern must be a regular expression with one group and no look-around, such as 'id:([0-9]+)'.")
    return pattern


def _parse_rule(node: Node) -> Rule:
    entries = _parse_mapping(node, ("when", "unless", "sign", "then"))
    result = parse_result(_parse_text(entries.get("then")))
    if result is None:
        _fail(entries.get("then", node), f"then must be one of: {', '.join(RESULTS)}.")
    sign = _parse_text(entries.get("sign")).lower()
    if sign not in ("", "negative", "positive"):
        _fail(entries["sign"], "sign must be negative or positive.")
    when = _parse_condition(entries.get("when"))
    unless = _parse_condition(entries.get("unless"))
    if not (when or unless or sign):
        _fail(node, "A rule needs a condition, as in {when: {State: CLEARED}, then: paid}.")
    return Rule(when=when, unless=unless, sign=cast(Literal["negative", "positive"], sign) or None, then=result)


def _parse_condition(node: Node | None) -> Condition:
    if node is None:
        return {}
    return {column: _parse_texts(values) for column, values in _parse_mapping(node).items()}


def _parse_currency(node: Node | None) -> str | None:
    if node is None:
        return None
    try:
        return parse_currency(_parse_text(node))
    except Invalid:
        _fail(node, "currency must be a code such as USD.")


def _parse_timezone(node: Node | None) -> str | None:
    if node is None:
        return None
    try:
        return ZoneInfo(_parse_text(node)).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        _fail(node, "timezone must be a name such as America/New_York.")


def _parse_mapping(node: Node, keys: Collection[str] = ()) -> dict[str, Node]:
    """Parse names and their values. If `keys` is given, no other name is allowed."""
    if not isinstance(node, MappingNode):
        _fail(node, "Expected names with values here, as in name: value.")
    entries = {}
    for key_node, value in node.value:
        key = _parse_text(key_node)
        if keys:
            key = key.lower()
        if keys and key not in keys:
            _fail(key_node, f"{key[:40]!r} is not one of: {', '.join(keys)}.")
        if key in entries:
            _fail(key_node, f"{key[:40]!r} is given twice. Keep one.")
        entries[key] = value
    return entries


def _parse_list(node: Node | None) -> list[Node]:
    """Parse a list. A single value stands for a list of one."""
    if node is None:
        return []
    return list(node.value) if isinstance(node, SequenceNode) else [node]


def _parse_texts(node: Node) -> tuple[str, ...]:
    return tuple(map(_parse_text, _parse_list(node)))


def _parse_text(node: Node | None) -> str:
    if node is None:
        return ""
    if not isinstance(node, ScalarNode):
        _fail(node, f"Expected one value here. {_QUOTE}")
    return str(node.value).strip()


def _parse_flag(node: Node | None) -> bool:
    text = _parse_text(node).lower()
    if node and text not in ("true", "false"):
        _fail(node, "Expected true or false here.")
    return text == "true"


def _fail(node: Node, cause: str) -> NoReturn:
    raise _build_error(node.start_mark.line + 1, cause)


def _build_error(line: int, cause: str) -> Invalid:
    return Invalid(f"Line {line} of the profile: {cause}")
