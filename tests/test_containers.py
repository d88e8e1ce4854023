"""What can be shown without a Docker engine. scripts/check-install runs the image's commands."""

import re
import subprocess
import sys
from pathlib import Path

import yaml

from app.settings import Settings

ROOT = Path(__file__).parents[1]
DOCKERFILE, COMPOSE = (ROOT / "Dockerfile").read_text(), (ROOT / "compose.yaml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]


def test_the_image_runs_as_the_user_that_it_makes():
    assert re.findall(r"^USER (\S+)", DOCKERFILE, re.MULTILINE) == re.findall(r"--uid ([1-9]\d*)", DOCKERFILE) != []


def test_the_build_is_sent_what_it_copies_and_nothing_else():
    first, *rest = (ROOT / ".dockerignore").read_text().split()
    copied = {name for line in re.findall(r"^COPY (.+)", DOCKERFILE, re.MULTILINE) for name in line.split()[:-1]}
    assert (first, {line[1:] for line in rest if line.startswith("!")}) == ("*", copied)


def test_only_the_api_is_published_and_only_on_loopback():
    [exposed] = re.findall(r"^EXPOSE (\d+)", DOCKERFILE, re.MULTILINE)
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"api": [f"127.0.0.1:{exposed}:{exposed}"]}


def test_each_secret_is_required_and_has_no_default():
    assert set(re.findall(r"\$\{\w+(..)", COMPOSE)) == {":?"}
    assert SERVICES["clickhouse"]["environment"]["CLICKHOUSE_PASSWORD"].startswith("${CLICKHOUSE_PASSWORD:?")
    assert " --requirepass ${REDIS_PASSWORD:?" in " ".join(SERVICES["redis"]["command"])


def test_the_api_and_the_workers_get_the_settings_of_the_scaled_size(monkeypatch):
    assert SERVICES["api"]["environment"] == SERVICES["worker"]["environment"]
    for name, value in SERVICES["api"]["environment"].items():
        monkeypatch.setenv(name, re.sub(r"\$\{.*?}", "f" * 64, value))
    settings = Settings(_env_file=None)
    urls = settings.clickhouse_url.get_secret_value(), settings.redis_url.get_secret_value()
    assert [re.search(r":f{64}@(\w+):", url)[1] for url in urls] == list(SERVICES["api"]["depends_on"])


def test_each_containers_output_is_rotated():
    assert {service["logging"]["driver"] for service in SERVICES.values()} == {"local"}


def test_clickhouse_keeps_no_busy_log_table(tmp_path):
    """The engine merges the file into a configuration that has those tables, as a server would."""
    [mount] = SERVICES["clickhouse"]["configs"]
    override = tmp_path / Path(mount["target"]).relative_to("/etc/clickhouse-server")
    override.parent.mkdir()
    tables = "".join(f"<{name}_log><table>{name}_log</table></{name}_log>" for name in ("query", "part", "trace"))
    config = tmp_path / "config.xml"
    config.write_text(f"<clickhouse>{tables}<crash_log><table>crash_log</table></crash_log></clickhouse>")
    override.write_text(yaml.safe_load(COMPOSE)["configs"][mount["source"]]["content"])
    script = f"""if True:
        import chdb
        engine = chdb.connect("{tmp_path / "engine"}?config-file={config}")
        engine.query("SYSTEM FLUSH LOGS")
        print(engine.query("SELECT name FROM system.tables WHERE engine = 'MergeTree'", "TSV"))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["crash_log"]
