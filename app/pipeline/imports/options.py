"""What the user says about a file, and what its connector remembers from the last file with the same headers."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from app.files.columns import fold_header
from app.files.profile import ORDER_AMOUNTS, REFUNDED_AMOUNTS
from app.ledger.identity import redact_emails
from app.ledger.models import AbsentAction
from app.messages import Option
from app.store.tables.jobs import ImportOptions

_ALIKE = 0.75

NO_PROFILE = "none"
"""As `--profile`, this reads a file by its headers alone, with no built-in profile and nothing remembered."""


class Upload(NamedTuple):
    """A file's name, and all that the user said about it."""

    name: str = ""
    options: ImportOptions = ImportOptions()
    absent: AbsentAction | None = None
    legacy: bool = False


def digest_headers(headers: Sequence[str]) -> str:
    """Sum up a set of headers, whatever their order, case and punctuation, as a short hash of each."""
    names = set(map(fold_header, headers)) - {""}
    return " ".join(sorted(f"{zlib.crc32(name.encode(errors='replace')) >> 8:06x}" for name in names))


def recall_options(memory: Mapping[tuple[str, str], ImportOptions], digest: str) -> dict[str, ImportOptions]:
    """Find each connector's options for these headers, or for nearly these: an export gains a column now and then."""
    headers = set(digest.split())

    def measure_similarity(known: str) -> float:
        return len(headers.intersection(known.split())) / len(headers.union(known.split()))

    ranked = sorted(memory, key=lambda key: measure_similarity(key[1]))
    return {name: memory[name, known] for name, known in ranked if measure_similarity(known) >= _ALIKE}


def keep_unanswered(remembered: ImportOptions, given: ImportOptions) -> ImportOptions:
    """Keep the remembered options that the user has not answered anew."""
    if given.profile:
        return ImportOptions()
    fields = {_get_question(pair) for pair in given.map}
    words = {_get_word(rule) for rule in given.rule}
    answered = {name: None for name, value in asdict(given).items() if isinstance(value, str)}
    return replace(
        remembered,
        map=tuple(pair for pair in remembered.map if _get_question(pair) not in fields),
        rule=tuple(rule for rule in remembered.rule if _get_word(rule) not in words),
        **answered,
    )


def combine_options(given: ImportOptions, remembered: ImportOptions) -> ImportOptions:
    single = {name: value for name, value in asdict(given).items() if isinstance(value, str)}
    return replace(remembered, map=given.map + remembered.map, rule=given.rule + remembered.rule, **single)


def list_options(options: ImportOptions) -> list[Option]:
    """List the options that are set, fit to be shown."""
    listed = []
    for name, value in asdict(options).items():
        texts = value if isinstance(value, tuple) else [value]
        for text in filter(None, texts):
            is_own_profile = name == "profile" and ":" in text
            listed.append(Option(name, "custom" if is_own_profile else redact_emails(text)))
    return listed


def _get_question(pair: str) -> str:
    """Get the field that a `--map` settles. The ways to map one amount are answers to one question."""
    field = pair.partition("=")[0].strip()
    return next((rivals[0] for rivals in (ORDER_AMOUNTS, REFUNDED_AMOUNTS) if field in rivals), field)


def _get_word(rule: str) -> str:
    return rule.rpartition(":")[0].casefold()
