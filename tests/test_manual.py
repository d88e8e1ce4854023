"""The manual's commands work as they are written, and its links lead somewhere."""

import os
import re
import shutil
import signal
import subprocess
import textwrap
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.support.brand import ok
from tests.support.installation import new_database, service_on, without_jobs
from tests.support.processes import ADMIN_KEY, SALESLEDGER, free_port

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
LOCAL = "http://127.0.0.1:8000"
SET_UP_PAGES = [page for page in ROOT.glob("docs/connectors/*.md") if page.stem not in ("index", "zipify")]
# A busy test machine may need longer than the tutorial's pause.
WAIT_UNTIL_DONE = (
    """for _ in $(seq 60); do salesledger health --json | grep '^      "pending": 0' && break; sleep 1; done"""
)
STRICT = 'set -e\ncurl() { command curl --fail --silent --show-error "$@"; echo; }\n'


def list_blocks(page, language):
    blocks = re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in blocks]


def run_script(script, **variables):
    """Run shell commands in the repository, and end whatever they leave running."""
    assert shutil.which("curl"), "the manual's commands need curl"
    clean = {name: value for name, value in os.environ.items() if not name.startswith("SALESLEDGER_")}
    environment = clean | {"PATH": f"{SALESLEDGER.parent}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"} | variables
    options = {"cwd": ROOT, "env": environment, "text": True, "start_new_session": True}
    with subprocess.Popen(["bash", "-c", STRICT + script], stdout=subprocess.PIPE, **options) as shell:
        try:
            output, _ = shell.communicate(timeout=180)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, output
    return output


def squeeze_lines(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip(" ─")]


def test_the_tutorial_prints_what_it_shows(tmp_path):
    page = ROOT / "docs/getting-started.md"
    script = "\n".join(list_blocks(page, "sh")).replace("8000", str(free_port())).replace("sleep 2", WAIT_UNTIL_DONE)
    # If a command fails, the service must stop too, or it would keep the output open.
    printed = iter(
        squeeze_lines(run_script(f"trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}", TMPDIR=str(tmp_path)))
    )
    shown = squeeze_lines("\n".join(list_blocks(page, "text")))
    assert len(shown) > 20
    for line in shown:
        assert line in printed


@pytest.fixture(scope="module")
def idle_service(runtime, embedded):
    """A service that starts no pull, since the pages' connectors point at real vendors."""
    with closing(new_database(runtime)) as db, service_on(db, runtime.settings, without_jobs) as service:
        yield service


@pytest.mark.parametrize("page", sorted(SET_UP_PAGES), ids=lambda page: page.stem)
def test_a_vendors_set_up_works_on_a_new_install(idle_service, page, tmp_path):
    (tmp_path / "admin_key").write_text(ADMIN_KEY)
    assert "index.md#before-you-start" in page.read_text()
    blocks = list_blocks(page.with_name("index.md"), "sh") + [
        block for block in list_blocks(page, "sh") if LOCAL in block
    ]
    script = "\n".join(blocks).replace(LOCAL, str(idle_service.base_url).rstrip("/")).replace("/acme", f"/{page.stem}")
    run_script(script, SALESLEDGER_DATA_DIR=str(tmp_path))
    assert len(ok(idle_service.get(f"/v1/clients/{page.stem}/connectors"))["items"]) == 1


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"
    for path in re.findall(r"`((?:app|workers|tests|scripts|examples)/[\w./-]*)`", text):
        assert (ROOT / path).exists(), path
