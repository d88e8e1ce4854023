import re
from pathlib import Path

import pytest

from app.cli.commands import apply as applying
from app.cli.config_file import MAX_BYTES, ConfigFile
from app.errors import Problem
from app.ledger.accounts import ConnectorAddress
from tests.support.brand import ok
from tests.support.commands import run
from tests.vendors import shopify

FILE = """\
clients:
  NAME:
    currency: gbp
    attribution_connector: shop
    connectors:
      shop:
        vendor: shopify
        pull_every: 0
        timezone: Europe/London
        webhook_secret: ${HOOK}
        credentials:
          shop: tea.myshopify.com
          access_token: ${TOKEN}
        options:
          mirrored_tags: [no, 007, 1e3]
      files:
        vendor: generic
        role: evidence
"""
SECRETS = {"HOOK": "hook-hunter2", "TOKEN": "token-hunter2"}


def without(text, *words):
    return "".join(line for line in text.splitlines(keepends=True) if not any(word in line for word in words))


@pytest.fixture
def name(request):
    return request.node.originalname[-60:].strip("_")


@pytest.fixture
def apply(admin, monkeypatch, tmp_path, name):
    def printed(text, *options, with_kept=False, **secrets):
        (tmp_path / "clients.yaml").write_text(text.replace("NAME", name))
        result = run(applying, monkeypatch, admin, "apply", tmp_path / "clients.yaml", *options, **SECRETS | secrets)
        assert "hunter" not in result.output
        # Other tests' clients are stored too.
        return result.output if with_kept else without(result.output, "and kept")

    return printed


def test_a_dry_run_shows_what_a_run_does_and_a_second_run_changes_nothing(apply, admin, name, runtime):
    planned = apply(FILE, "--dry-run")
    assert admin.get(f"/v1/clients/{name}").status_code == 404
    assert apply(FILE).splitlines()[:-1] == planned.splitlines()[:-1]
    assert f"+ {name}/shop\n    vendor: shopify\n" in planned
    client, shop = (ok(admin.get(f"/v1/clients/{name}{path}")) for path in ("", "/connectors/shop"))
    assert (client["currency"], client["attribution_connector"]) == ("GBP", "shop")
    assert (shop["options"]["mirrored_tags"], shop["pull_every"]) == (["no", "007", "1e3"], 0)

    writes = "SELECT (SELECT max(version) FROM connectors) + (SELECT max(version) FROM clients)"
    before = runtime.store.db.select_column(int, writes)
    assert (apply(FILE), runtime.store.db.select_column(int, writes)) == ("Nothing to change.\n", before)


def test_a_rotated_secret_is_noticed_and_both_secrets_work_for_now(apply, admin, name):
    def status(secret):
        body, headers = shopify.webhook("products/update", {}, secret=secret)
        return admin.post(f"/v1/webhooks/{name}/shop", content=body, headers=headers).status_code

    apply(FILE)
    assert status("hook-hunter2") == 200
    *change, warning, total = apply(FILE, HOOK="hook-hunter3").splitlines()
    assert change == [f"~ {name}/shop", "    webhook_secret: (secret) -> (secret)"]
    assert "accepts its old webhook secret for 24 more hours" in warning
    assert total == "Created: 0. Changed: 1."
    assert [status(secret) for secret in ("hook-hunter1", "hook-hunter2", "hook-hunter3")] == [401, 200, 200]


def test_a_setting_taken_out_returns_to_its_default_and_nothing_is_deleted(apply, name, runtime):
    apply(FILE)
    gone = "currency", "attribution", "timezone", "HOOK", "options", "mirrored", "files", "generic", "role"
    printed = apply(without(FILE, *gone).replace("${TOKEN}", "null"), with_kept=True)
    assert re.findall(r"    (\S+): .* -> (.*)", printed) == [
        ("currency", "USD"),
        ("attribution_connector", "(none)"),
        ("timezone", "(none)"),
        ("options.mirrored_tags", "(none)"),
        ("credentials.access_token", "(none)"),
    ]
    assert f"{name}/files, {name}/shop webhook_secret" in printed
    assert (
        runtime.store.accounts.get_connector(ConnectorAddress(name, "shop")).secrets.webhook_secret == SECRETS["HOOK"]
    )
    assert "pull_every: 0 -> 15" in apply(without(FILE, "pull_every"), "--dry-run")
    with pytest.raises(Problem, match=r"yaml:16: .*Add `role: evidence`"):
        apply(without(FILE, "role"))


def test_every_problem_is_placed_and_one_stops_the_whole_file(apply, admin, name):
    others = """\
  second:
    connectors:
      one: {vendor: generic}
      two: {vendor: generic}
      three: {vendor: square}
      four: {vendor: shopify, role: revenue, options: {typo: 1}}
  third:
    attribution_connector: nobody
"""
    with pytest.raises(Problem) as refused:
        apply(FILE + others)
    assert re.findall(r"yaml:(\d+): .*(counted twice|needs a vendor|options.typo|must name)", str(refused.value)) == [
        ("22", "counted twice"),
        ("23", "needs a vendor"),
        ("24", "options.typo"),
        ("26", "must name"),
    ]
    assert admin.get(f"/v1/clients/{name}").status_code == 404


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("${HOOK}", "hunter2", ":10: A secret may not"),
        ("${TOKEN}", "hunter2${TOKEN}", ":13: A secret may not"),
        ("${TOKEN}", "[hunter2]", ":13: A secret may not"),
        ("${TOKEN}", "${UNSET}", ":13: The variable UNSET"),
        ("${HOOK}", "", ":10: The value is missing"),
        ("${HOOK}", "*hunter2", ":10: Aliases"),
        ("${HOOK}", "!hunter2 x", ":10: Aliases"),
        ("${HOOK}", "hunter2: x", ":10: This is not YAML"),
        ("Europe/London", "${HOOK}", ":9: Only webhook_secret"),
        ("files:", "shop:", ":16: This key is given twice"),
        ("files:", "my files:", ":16: .*A name is"),
        ("pull_every: 0", "pull_every: no", ":8: .*pull_every: .*integer"),
        ("webhook_secret: ${HOOK}", "webhook_secrt: hunter2", ":10: .*no such setting"),
        ("gbp", "[" * 5_000, ":3: This is nested"),
        ("gbp", "\0", "is not text"),
        ("gbp", "x" * MAX_BYTES, "is larger than"),
        (FILE, "", "one YAML document"),
        (FILE, f"{FILE}---\n{FILE}", "one YAML document"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_line_and_without_its_secrets(tmp_path, old, new, problem):
    (tmp_path / "f.yaml").write_text(FILE.replace(old, new))
    with pytest.raises(Problem, match=problem) as refused:
        ConfigFile(tmp_path / "f.yaml", SECRETS)
    assert "hunter2" not in str(refused.value).replace(str(tmp_path), "")


def test_the_example_in_the_docs_works(apply):
    page = (Path(__file__).parents[2] / "docs/guides/apply.md").read_text()
    example = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    secrets = dict.fromkeys(re.findall(r"\$\{(\w+)}", example), "hunter2")
    assert "To create: 3." in apply(example.replace("acme:", "NAME:"), "--dry-run", **secrets)
