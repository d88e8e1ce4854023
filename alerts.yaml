# Example Prometheus rules. docs/operations/monitoring.md says what each metric means.
# Every API process reports the same connectors, so those metrics are taken by `max`, never added.
groups:
  - name: salesledger
    rules:
      - alert: ServiceDown
        expr: up{job="salesledger"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Vendors retry their webhooks only for a while."
      - alert: StorageTakesNoWrites
        expr: salesledger_storage_writable == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Webhooks are being refused. Check ClickHouse and its disk.
      - alert: MetricsUnreadable
        expr: salesledger_storage_readable == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: ClickHouse is failing or slow, so the alerts on connectors cannot fire.
      - alert: RedisDown
        expr: salesledger_redis_up == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Webhooks are being stored, but reach no report until Redis is back.
      - alert: ReportsLag
        expr: max by (client, connector) (salesledger_lag_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A webhook has waited {{ $value | humanizeDuration }}. Check the workers.
      - alert: WebhooksRefused
        expr: sum by (status) (increase(salesledger_replies_total{to="webhook", status!="200"}[15m])) > 10
        labels: {severity: ticket}
        annotations:
          summary: Webhooks are answered with {{ $labels.status }}. For 401, check each webhook_secret.
      - alert: Faults
        expr: sum(increase(salesledger_replies_total{status="500"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: A request met a fault. The log has its place.
      - alert: RecordsFailed
        expr: max by (client, connector) (salesledger_failed) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} records are missing from the reports. Run `salesledger health`."
      - alert: ConnectorUnwell
        expr: max by (client, connector, status) (salesledger_connectors{status=~"failing|held|stale"}) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: A connector is {{ $labels.status }}. `salesledger health` gives the cause and the remedy.
      - alert: CoverageLow
        expr: |
          max by (client, connector) (
            sum without (coverage, reason) (salesledger_recent_rows{coverage="unknown"})
            / (sum without (coverage, reason) (salesledger_recent_rows{coverage!="excluded"}) >= 100)
          ) > 0.2
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last day's rows are unknown. See the coverage report."
      - alert: StatusUnrecognized
        expr: max by (client, connector) (salesledger_recent_rows{reason="unrecognized"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: A vendor sends a status that salesledger does not know, and those rows are not counted.
