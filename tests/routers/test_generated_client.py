"""A client that is generated from openapi.yaml, used as a dashboard's backend would use it."""

import importlib
import subprocess
from datetime import date
from pathlib import Path

import pytest

from tests.support.brand import Brand, sale

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
GENERATOR = ROOT / ".venv-generator" / "bin" / "openapi-python-client"


def test_a_generated_client_sets_up_a_client_and_reads_its_reports(admin, runtime, tidy, tmp_path, monkeypatch):
    assert GENERATOR.exists(), "`make test-slow` installs the generator"
    (tmp_path / "config.yaml").write_text(
        "post_hooks: []\ncontent_type_overrides: {application/problem+json: application/json}"
    )
    options = ["--meta", "none", "--config", tmp_path / "config.yaml", "--output-path", tmp_path / "generated"]
    made = subprocess.run([GENERATOR, "generate", "--path", ROOT / "openapi.yaml", *options], capture_output=True)
    assert made.returncode == 0, made.stderr
    assert b"Unable to process schema" not in made.stdout + made.stderr
    monkeypatch.syspath_prepend(tmp_path)
    models = importlib.import_module("generated.models")
    client = importlib.import_module("generated").AuthenticatedClient(str(admin.base_url), runtime.admin_key)

    def call(operation, *path, **arguments):
        module = importlib.import_module(f"generated.api.{operation}")
        # The generator renames the path's `client`, since its own argument has that name.
        return module.sync(*path, client=client, **arguments)

    with client:
        call("clients.save_client", "generated", body=models.ClientChanges(timezone="Europe/Paris"))
        saved = call("clients.save_client", "generated", body=models.ClientChanges(display_name="Generated"))
        assert (saved.timezone, saved.display_name) == ("Europe/Paris", "Generated")
        shop = models.ConnectorChanges(
            vendor="shopify",
            role=models.Role.EVIDENCE,
            credentials=models.ConnectorChangesCredentials(shop="tea.myshopify.com"),
            options=models.ConnectorChangesConnectorOptions(mirrored_tags=["copy"]),
        )
        assert call("connectors.save_connector", "generated", "shop", body=shop).options["mirrored_tags"] == ["copy"]
        files = Brand(admin, "generated", "").add("files", role="revenue")
        files.send([sale("A", "50.00"), sale("B", "20.00", "2026-03-02T10:05:00Z")])
        report = call("reports.lifecycle_report", "generated", from_=date(2026, 3, 1), to=date(2026, 3, 31))
        assert (report.totals.net_revenue, report.totals.take_rate) == ("70.00", 1)
        assert [row.order_id for row in call("reports.list_transactions", "generated").items] == ["A", "B"]
        assert call("health.sync_health", "generated").pending == 0
        assert "shopify" in [vendor.name for vendor in call("connectors.list_vendors").items]
        assert call("jobs.start_replay", "generated", "files", body=models.ReplayRequest()).kind == "replay"
