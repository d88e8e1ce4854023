"""The built-in profiles: one YAML file for each export layout, named as `--profile` takes it."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from app.connectors.generic.profiles.parser import parse_profile
from app.errors import Invalid
from app.files.columns import fold_header
from app.files.profile import Profile


@cache
def load_profiles() -> dict[str, Profile]:
    paths = sorted(Path(__file__).parent.glob("*.yaml"))
    return {path.stem: parse_profile(path.read_text(encoding="utf-8")) for path in paths}


def get_profile(option: str) -> Profile:
    """Get a built-in profile by its name, or parse a user's own from its YAML."""
    if re.search(r":(\s|$)|[{\n]", option):
        return parse_profile(option)
    for key, profile in load_profiles().items():
        if fold_header(option) in (fold_header(key), fold_header(profile.name)):
            return profile
    raise Invalid(f"There is no profile {option[:60]!r}. Give a YAML file, or one of: {', '.join(load_profiles())}.")


def recognize_profile(headers: Sequence[str]) -> Profile | None:
    """Find the built-in profile for these headers. If several fit, the one that asks for the most headers wins."""
    fitting = [profile for profile in load_profiles().values() if profile.matches(headers)]
    return max(fitting, key=lambda profile: len(profile.recognize), default=None)
