"""Running the demo."""

import asyncio
import secrets
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli import console
from app.cli.api import ApiClient, build_path
from app.cli.commands.reports import show_report
from app.cli.demo import alder, fernleaf, ridgeway
from app.cli.demo.brand import Brand, Webhook
from app.cli.services import wait_for_interrupt
from app.errors import Conflict
from app.runtime import act_as_service, open_runtime
from app.server import serve_in_thread
from app.settings import Settings
from app.store.data_dir import DataDir

# Under httpx's 20 kept connections. With more, its pool closes some that another thread is about to use.
_SENDERS = 16


def run_demo(port: int) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="salesledger-demo-")))
        # Built without the environment, so that the demo can never touch real data.
        runtime = stack.enter_context(open_runtime(Settings.model_construct(data_dir=folder)))
        try:
            url = stack.enter_context(serve_in_thread(runtime, act_as_service, port=port))
        except Conflict:
            url = stack.enter_context(serve_in_thread(runtime, act_as_service))
        DataDir(folder).announce(url)
        api = ApiClient(url, runtime.admin_key)
        stack.enter_context(api.http)
        now = datetime.now(UTC).replace(microsecond=0)
        brands = [module.build_brand(now, secrets.token_hex()) for module in (fernleaf, ridgeway, alder)]
        for brand in brands:
            _load_brand(api, brand)
            show_report(api, brand.name, {}, {})
        _print_next_steps(url, folder, runtime.admin_key, brands[0].name)
        asyncio.run(wait_for_interrupt())


def _load_brand(api: ApiClient, brand: Brand) -> None:
    api.call("PUT", build_path(brand.name), json={"timezone": brand.timezone})
    for name, settings in brand.connectors.items():
        api.call("PUT", build_path(brand.name, name), json=settings)

    def send(webhook: Webhook) -> None:
        path = f"/v1/webhooks/{brand.name}/{webhook.connector}"
        api.call("POST", path, content=webhook.body, headers=webhook.headers)

    with console.show_progress(f"Sending {brand.name}'s webhooks") as show, ThreadPoolExecutor(_SENDERS) as pool:
        for sent, _ in enumerate(pool.map(send, brand.webhooks), 1):
            show(sent, len(brand.webhooks))
    for file in brand.files:
        path = f"{build_path(brand.name, file.connector)}/imports"
        job = api.call("POST", path, {"map": file.mapping}, content=file.content)
        api.wait_for_job(job, f"Importing {file.connector}")
    while api.call("GET", f"{build_path(brand.name)}/sync-health")["pending"]:
        time.sleep(0.1)
    sent_in = f"{len(brand.webhooks):,} webhooks and " if brand.webhooks else ""
    console.print_line(f"An invented brand sent {sent_in}{len(brand.files)} files: {brand.story}.\n")


def _print_next_steps(url: str, folder: Path, key: str, client: str) -> None:
    command = shlex.quote(sys.argv[0])
    console.print_line("Try next, in another terminal:", "bold")
    console.print_line(f"""
  export SALESLEDGER_DATA_DIR={shlex.quote(str(folder))}
  {command} report --client {client} --group-by product
  {command} paid-acquisition --client {client} --grain campaign
  {command} explain --client {client} --order 1084
  {command} cohorts --client alder --group-by funnel
  {command} health
  curl -H "Authorization: Bearer {key}" \\
    "{url}/v1/clients/{client}/transactions?transaction_class=upsell&format=csv"
""")
    console.print_line(f"The dashboard is at {url}/", "bold")
    console.print_line(f"Sign in with this key: {key}", "bold")
    console.print_line(
        f"The API reference, at {url}/docs, takes the same key. Ctrl-C stops the demo and deletes its data."
    )
