"""Every line that a service prints outside a terminal is JSON, and holds no secret."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support.brand import Brand, eventually, sale
from tests.support.processes import ADMIN_KEY, SECRET_KEY, Command
from tests.vendors import generic

PASSWORD = "a-password-for-tests"
CARELESS = """
import asyncio, logging, threading, warnings
from app.logs import configure_service_logs

def fail(*_):
    raise ValueError("buyer@example.com")

async def forget():
    asyncio.get_running_loop().call_soon(fail, "buyer@example.com")
    await asyncio.sleep(0)

configure_service_logs()
print("two\\nlines")
warnings.warn("deprecated")
logging.getLogger("httpx").info("GET /?password=%s", "buyer@example.com")
logging.getLogger("arq.worker").warning("job %s expired", "buyer@example.com")
asyncio.run(forget())
thread = threading.Thread(target=fail)
thread.start()
thread.join()
fail()
"""


def events(text):
    found = [json.loads(line) for line in text.splitlines()]
    assert all({"event", "level", "timestamp"} <= event.keys() for event in found)
    return found


def test_what_libraries_and_uncaught_faults_print_is_json_without_their_values():
    done = subprocess.run([sys.executable, "-c", CARELESS], capture_output=True, text=True, timeout=60)
    assert [event["event"] for event in events(done.stdout)] == ["two\nlines"]
    assert [(event.get("logger"), event.get("type")) for event in events(done.stderr)] == [
        ("py.warnings", None),
        ("arq.worker", None),
        ("asyncio", "ValueError"),
        *[(None, "ValueError")] * 2,
    ]
    assert "example.com" not in done.stderr


@pytest.mark.slow
def test_serve_and_worker_print_only_json_through_trouble(tmp_path, redis, clickhouse_url, capfd):
    redis.client.config_set("requirepass", PASSWORD)
    urls = {"clickhouse_url": clickhouse_url, "redis_url": redis.url}
    urls = {name: url.replace("//", f"//default:{PASSWORD}@") for name, url in urls.items()}
    salesledger, printed = Command(tmp_path, admin_key=ADMIN_KEY, secret_key=SECRET_KEY, **urls), []

    def has_printed(words):
        printed.append(capfd.readouterr().err)
        return words in "".join(printed)

    with salesledger.serve() as admin, salesledger.worker() as worker:
        brand = Brand.create(admin, "acme")
        brand.send(sale("a", "1", email="buyer@example.com"))
        admin.get(f"/v1/webhooks/acme/generic?token={PASSWORD}")
        with socket.create_connection((admin.base_url.host, admin.base_url.port)) as connection:
            connection.sendall(b"not HTTP\r\n\r\n")
            eventually(lambda: has_printed("uvicorn.error"))
        [queue] = redis.client.keys("*:queue:health-check")
        redis.client.zadd(queue.removesuffix(b":health-check"), {"a-task-that-has-expired": 1})
        eventually(lambda: has_printed("arq.worker"))
        redis.stop()
        eventually(lambda: has_printed("Redis unavailable"))
        for process in (admin.process, worker):
            process.terminate()
            printed.append(process.output + process.stdout.read())
        refused = salesledger("serve", clickhouse_url=redis.url.replace("redis://", f"http://default:{PASSWORD}@"))
    assert has_printed("Serving on")
    assert "ClickHouse failed" in refused.stderr
    assert len(events(everything := "".join(printed) + refused.stdout + refused.stderr)) > 5
    assert [
        secret for secret in (PASSWORD, ADMIN_KEY, SECRET_KEY, generic.SECRET, "example.com") if secret in everything
    ] == []
