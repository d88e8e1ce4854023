"""Prometheus metrics."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.reports.health.metrics import GAUGES, Gauge, Sample
from app.routers.common.dependencies import OptionalKeyScope, ServiceDep
from app.routers.common.probes import ProbesDep

router = APIRouter(include_in_schema=False)

_PROCESS = CollectorRegistry()
ProcessCollector(registry=_PROCESS)
_REPLIES = Counter("salesledger_replies", "Replies of this process.", ["to", "status"], registry=_PROCESS)
# Prometheus sees no increase in a series that is born at 1, and a rare failure would pass unseen.
for _labels in [("webhook", status) for status in (200, 401, 404, 413, 500, 503)] + [("other", 500)]:
    _REPLIES.labels(*_labels)


@router.get("/metrics")
async def metrics(service: ServiceDep, vitals: ProbesDep, may_name: OptionalKeyScope) -> Response:
    """Without a key, all connectors as one. With a key, each that it may read."""
    looks = vitals.is_writable.get(), vitals.redis_answers.get(), vitals.readings.get()
    is_writable, redis_answers, readings = await asyncio.gather(*looks)
    flags = [
        ("storage_writable", "Whether ClickHouse takes a durable write.", is_writable),
        ("storage_readable", "Whether the connectors' metrics could be read.", readings is not None),
    ]
    if service.settings.redis_url:
        flags.append(("redis_up", "Whether Redis answers.", redis_answers))
    text = await run_in_threadpool(generate_latest, _Scrape(flags, readings or [], may_name))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Scrape:
    flags: Sequence[tuple[str, str, bool | None]]
    readings: Sequence[Sample]
    may_name: Callable[[str], bool] | None

    def collect(self) -> Iterator[Metric]:
        yield from _PROCESS.collect()
        for name, meaning, is_so in self.flags:
            yield GaugeMetricFamily(f"salesledger_{name}", meaning, bool(is_so))
        yield from map(self._build_family, GAUGES)

    def _build_family(self, gauge: Gauge) -> Metric:
        series = defaultdict(list)
        for its_gauge, address, value, labels in self.readings:
            if its_gauge is gauge and self.may_name is None:
                series[labels].append(value)
            elif its_gauge is gauge and self.may_name and self.may_name(address.client):
                series[(*labels, address.client, address.connector)].append(value)
        names = (*gauge.labels, "client", "connector") if self.may_name else gauge.labels
        family = GaugeMetricFamily(f"salesledger_{gauge.name}", gauge.meaning, labels=names)
        for labels, values in series.items():
            family.add_metric(labels, gauge.combine(values))
        return family


class CountReplies:
    """A refused webhook is stored nowhere, so this count is the only trace of it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def count(message: Message) -> None:
            if message["type"] == "http.response.start":
                _REPLIES.labels("webhook" if "/v1/webhooks/" in scope["path"] else "other", message["status"]).inc()
            await send(message)

        await self._app(scope, receive, count)
