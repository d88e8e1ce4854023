"""Prometheus metrics."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.reports.health.metrics import GAUGES, Gauge, Sample
from app.routers.common.dependencies import Access, OptionalAccessDep, ServiceDep
from app.routers.common.probes import ProbesDep

router = APIRouter(include_in_schema=False)

_PROCESS = CollectorRegistry()
ProcessCollector(registry=_PROCESS)
_REPLIES = Counter("salesledger_replies", "Replies of this process.", ["to", "status"], registry=_PROCESS)
# Prometheus sees no increase in a series that is born at 1, and a rare failure would pass unseen.
for _status in (200, 401, 404, 413, 500, 503):
    _REPLIES.labels("webhook", _status)
_REPLIES.labels("other", 500)


@router.get("/metrics")
async def metrics(service: ServiceDep, probes: ProbesDep, access: OptionalAccessDep) -> Response:
    """Give the metrics of each connector that the key may read, or without a key those of all connectors combined."""
    answers = probes.is_writable.get(), probes.is_redis_up.get(), probes.samples.get()
    is_writable, is_redis_up, samples = await asyncio.gather(*answers)
    flags = [
        ("storage_writable", "Whether ClickHouse takes a durable write.", bool(is_writable)),
        ("storage_readable", "Whether the connectors' metrics could be read.", samples is not None),
    ]
    if service.settings.redis_url:
        flags.append(("redis_up", "Whether Redis answers.", bool(is_redis_up)))
    text = await run_in_threadpool(generate_latest, _Scrape(flags, samples or [], access))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Scrape:
    flags: Sequence[tuple[str, str, bool]]
    samples: Sequence[Sample]
    access: Access | None

    def collect(self) -> Iterator[Metric]:
        yield from _PROCESS.collect()
        for name, meaning, value in self.flags:
            yield GaugeMetricFamily(f"salesledger_{name}", meaning, value)
        yield from map(self._build_family, GAUGES)

    def _build_family(self, gauge: Gauge) -> Metric:
        series = defaultdict(list)
        for sampled_gauge, address, value, labels in self.samples:
            if sampled_gauge is not gauge:
                continue
            if self.access is None:
                series[labels].append(value)
            elif self.access.can_read(address.client):
                series[(*labels, address.client, address.connector)].append(value)
        names = gauge.labels if self.access is None else (*gauge.labels, "client", "connector")
        family = GaugeMetricFamily(f"salesledger_{gauge.name}", gauge.meaning, labels=names)
        for labels, values in series.items():
            family.add_metric(labels, gauge.combine(values))
        return family


class CountReplies:
    """Counts replies by status, so that an alert can see webhooks being refused."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def count(message: Message) -> None:
            if message["type"] == "http.response.start":
                request_kind = "webhook" if "/v1/webhooks/" in scope["path"] else "other"
                _REPLIES.labels(request_kind, message["status"]).inc()
            await send(message)

        await self._app(scope, receive, count)
