"""What can be shown without a Docker engine. scripts/check-install runs the image's commands."""

import re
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
