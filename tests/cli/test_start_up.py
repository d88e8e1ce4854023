"""How the command starts: without loading the service, and on any terminal."""

import subprocess
import sys

from tests.support.processes import Command


def test_defining_the_commands_loads_none_of_the_service():
    script = "import sys, app.cli.application; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "app.cli.commands.reports" in loaded
    slow = {"app.connectors", "arq", "clickhouse_connect", "fastapi", "polars", "pyarrow", "pydantic", "structlog"}
    assert slow & set(loaded) == set()


def test_an_ascii_terminal_gets_the_output(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    (tmp_path / "sales.csv").write_text("order_id,product_name,amount\n1,Crème,12.50\n", encoding="utf-8")
    done = Command(tmp_path)("import", "sales.csv", "--client", "acme", "--dry-run")
    assert done.returncode == 0, done.stderr
    assert "Cr?me" in done.stdout
