"""The demo: an invented brand's sales, sent through the real intake, on data of its own."""

import asyncio
import base64
import hmac
import json
import secrets
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli import demo_brand, screen
from app.cli.api import Api, Json, path_of
from app.cli.demo_brand import CLIENT
from app.cli.reading import show_report
from app.cli.runtime import as_service, open_runtime, serving
from app.cli.services import Port, until_interrupted
from app.errors import Conflict
from app.settings import Settings
from app.store.folder import Folder


def demo(port: Port = 8000) -> None:
    """Feeds an invented brand's sales to a service of its own, prints the report, and keeps serving."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="salesledger-demo-")))
        # Built without the environment, so that the demo can never touch real data.
        runtime = stack.enter_context(open_runtime(Settings.model_construct(data_dir=folder)))
        try:
            url = stack.enter_context(serving(runtime, as_service, port=port))
        except Conflict:
            url = stack.enter_context(serving(runtime, as_service))
        Folder(folder).announce(url)
        api = Api(url, runtime.admin_key)
        stack.enter_context(api.http)
        _feed(api)
        show_report(api, CLIENT, {}, {})
        _suggest(url, folder, runtime.admin_key)
        asyncio.run(until_interrupted())


def _feed(api: Api) -> None:
    now, secret = datetime.now(UTC).replace(microsecond=0), secrets.token_hex()
    api.call("PUT", path_of(CLIENT), json={"timezone": demo_brand.ZONE})
    api.call("PUT", path_of(CLIENT, "store"), json={"vendor": "shopify", "webhook_secret": secret})
    api.call("PUT", path_of(CLIENT, "phone"), json={"vendor": "generic", "role": "revenue"})

    def send(webhook: tuple[str, Json]) -> None:
        topic, body = webhook[0], json.dumps(webhook[1]).encode()
        signature = base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()
        headers = {"X-Shopify-Topic": topic, "X-Shopify-Hmac-Sha256": signature}
        api.call("POST", f"/v1/webhooks/{CLIENT}/store", content=body, headers=headers)

    webhooks = list(demo_brand.shopify_webhooks(now))
    with screen.progress("Sending Shopify webhooks") as show, ThreadPoolExecutor(16) as pool:
        for sent, _ in enumerate(pool.map(send, webhooks), 1):
            show(sent, len(webhooks))
    job = api.call("POST", f"{path_of(CLIENT, 'phone')}/imports", content=demo_brand.phone_sales(now))
    job = api.follow(job, "Importing phone sales")
    while api.call("GET", f"{path_of(CLIENT)}/sync-health")["pending"]:
        time.sleep(0.1)
    lines = job["progress"]["total"]
    screen.say(
        f"An invented tea brand sent {len(webhooks)} signed Shopify webhooks and a file of {lines} phone sales.\n"
    )


def _suggest(url: str, folder: Path, key: str) -> None:
    command = shlex.quote(sys.argv[0])
    screen.say("Try next, in another terminal:", "bold")
    screen.say(f"""
  export SALESLEDGER_DATA_DIR={shlex.quote(str(folder))}
  {command} report --client {CLIENT} --group-by product
  {command} health
  curl -H "Authorization: Bearer {key}" \\
    "{url}/v1/clients/{CLIENT}/transactions?transaction_class=upsell&format=csv"

The API reference is at {url}/docs: choose Authorize, and give it the key above.
Ctrl-C stops the demo and deletes its data.""")
