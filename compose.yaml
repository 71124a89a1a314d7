# Nightdesk on PostgreSQL and ClickHouse. docs/deploy.md shows how to fill .env with secrets.
name: nightdesk

services:
  nightdesk:
    build: .
    restart: unless-stopped
    # For what the configuration reads, and a model's key.
    env_file: [{ path: .env, required: false }]
    environment:
      NIGHTDESK_TOKEN: ${NIGHTDESK_TOKEN:?set it in .env}
      NIGHTDESK_INGEST_TOKEN: ${NIGHTDESK_INGEST_TOKEN:?set it in .env}
      NIGHTDESK_DATABASE_URL: postgresql://nightdesk:${POSTGRES_PASSWORD:-}@postgres/nightdesk
      NIGHTDESK_CLICKHOUSE_URL: http://nightdesk:${CLICKHOUSE_PASSWORD:-}@clickhouse:8123/nightdesk
    # It speaks plain HTTP, so other hosts come through a TLS proxy.
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes: ["./config:/etc/nightdesk:ro"]
    read_only: true
    tmpfs: [/tmp, "/data:uid=1000,gid=1000"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    depends_on:
      postgres: { condition: service_healthy }
      clickhouse: { condition: service_healthy }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nightdesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the server that first sets the database up does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=nightdesk]
      interval: 5s
      start_period: 60s

  clickhouse:
    image: clickhouse/clickhouse-server:26.8
    restart: unless-stopped
    environment:
      CLICKHOUSE_DB: nightdesk
      CLICKHOUSE_USER: nightdesk
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set it in .env}
    volumes: ["clickhouse:/var/lib/clickhouse"]
    ulimits: { nofile: 262144 }
    healthcheck:
      # By name, because the server that first sets the database up listens on loopback.
      test: [CMD, wget, --quiet, --spider, "http://clickhouse:8123/ping"]
      interval: 5s
      start_period: 60s

volumes:
  postgres:
  clickhouse:
