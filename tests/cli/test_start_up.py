"""Commands that only call the API do not load the service."""

import subprocess
import sys


def test_defining_the_commands_loads_none_of_the_service():
    script = "import sys, app.cli.application; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "app.cli.commands.reports" in loaded
    assert {"app.connectors", "arq", "clickhouse_connect", "fastapi", "polars", "pyarrow"} & set(loaded) == set()
