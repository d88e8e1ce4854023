"""Commands run in this process, against the suite's service."""

from contextlib import nullcontext

from typer.testing import CliRunner

from app.cli.api import ApiClient
from app.cli.application import commands


def run(module, monkeypatch, admin, *arguments, typed=None, **environment):
    """`module` holds the command. A `Problem` is raised rather than printed."""
    api = ApiClient(str(admin.base_url), admin.headers["Authorization"].removeprefix("Bearer "))
    monkeypatch.setattr(module, "connect", lambda: nullcontext(api))
    # The suite's service would go on logging to the runner's stream after it is closed.
    monkeypatch.setattr("app.logs.configure_logs", lambda level: None)
    with api.http:
        return CliRunner().invoke(
            commands, list(map(str, arguments)), input=typed, env=environment, catch_exceptions=False
        )
