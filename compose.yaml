# The scaled size on one machine. It needs four secrets in .env: see docs/operations/running.md.
name: salesledger

x-salesledger: &salesledger
  build: .
  restart: unless-stopped
  # Longer than a process takes to finish the requests and the steps in hand.
  stop_grace_period: 60s
  logging: &logging {driver: local}  # It rotates. Docker's default driver keeps everything.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    SALESLEDGER_CLICKHOUSE_URL: http://salesledger:${CLICKHOUSE_PASSWORD:?see docs/operations/running.md}@clickhouse:8123/salesledger
    SALESLEDGER_REDIS_URL: redis://:${REDIS_PASSWORD:?see docs/operations/running.md}@redis:6379/0
    SALESLEDGER_ADMIN_KEY: ${SALESLEDGER_ADMIN_KEY:?see docs/operations/running.md}
    SALESLEDGER_SECRET_KEY: ${SALESLEDGER_SECRET_KEY:?see docs/operations/running.md}
  depends_on:
    clickhouse: {condition: service_healthy}
    redis: {condition: service_started}

services:
  api:
    <<: *salesledger
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *salesledger
    command: [worker]
    deploy: {replicas: 2}
    # The image's check asks a port, and a worker has none. The lag in /metrics shows whether workers work.
    healthcheck: {disable: true}

  clickhouse:
    # The release of the embedded engine, which is the one that the tests run on.
    image: clickhouse/clickhouse-server:26.11
    restart: unless-stopped
    stop_grace_period: 60s
    logging: *logging
    environment:
      CLICKHOUSE_USER: salesledger
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?see docs/operations/running.md}
    volumes: ["clickhouse:/var/lib/clickhouse"]
    configs:
      - {source: clickhouse-logs, target: /etc/clickhouse-server/config.d/logs.xml}
    ulimits:
      nofile: 262144
    healthcheck:
      test: [CMD, wget, --quiet, --spider, --no-proxy, "http://127.0.0.1:8123/ping"]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    logging: *logging
    # It holds only the queue and leases, so it saves nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/operations/running.md}"]

configs:
  # By default ClickHouse records every query, part and metric in tables that never expire, on the ledger's disk.
  # Its log files are at trace level, and grow to 20 GB.
  clickhouse-logs:
    content: |
      <clickhouse>
        <logger><level>warning</level><size>20M</size><count>3</count></logger>
        <aggregated_zookeeper_log remove="1"/>
        <asynchronous_insert_log remove="1"/>
        <asynchronous_metric_log remove="1"/>
        <background_schedule_pool_log remove="1"/>
        <backup_log remove="1"/>
        <blob_storage_log remove="1"/>
        <bucketed_metric_log remove="1"/>
        <error_log remove="1"/>
        <latency_log remove="1"/>
        <metric_log remove="1"/>
        <opentelemetry_span_log remove="1"/>
        <part_log remove="1"/>
        <processors_profile_log remove="1"/>
        <query_log remove="1"/>
        <query_metric_log remove="1"/>
        <query_thread_log remove="1"/>
        <query_views_log remove="1"/>
        <session_log remove="1"/>
        <text_log remove="1"/>
        <trace_log remove="1"/>
        <transposed_metric_log remove="1"/>
        <zookeeper_connection_log remove="1"/>
      </clickhouse>

volumes:
  clickhouse:
