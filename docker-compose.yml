# Temporal on Postgres, its UI, Faultkeep workers, a Collector and a trace viewer. See docs/reference/operating.md.
name: faultkeep

services:
  postgres:
    image: postgres:16
    environment: {POSTGRES_USER: temporal, POSTGRES_PASSWORD: temporal}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]
      interval: 2s
      retries: 60
    restart: unless-stopped

  schema:
    image: temporalio/admin-tools:1.31.0
    depends_on:
      postgres: {condition: service_healthy}
    environment: {SQL_PASSWORD: temporal}
    entrypoint: [sh, -ec]
    command:
      - |
        migrate() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $$1"
          update="$$tool update-schema -d /etc/temporal/schema/postgresql/v12/$$2/versioned"
          $$update || { $$tool create && $$tool setup-schema -v 0.0 && $$update; }
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    image: temporalio/server:1.31.2
    depends_on:
      schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: temporal
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/faultkeep.yaml
      TEMPORAL_VERSION_CHECK_DISABLED: "1"
    configs:
      - {source: tuning, target: /etc/temporal/config/dynamicconfig/faultkeep.yaml}
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 2s
      retries: 60
    restart: unless-stopped

  namespace:
    image: temporalio/admin-tools:1.31.0
    depends_on:
      temporal: {condition: service_healthy}
    environment: {TEMPORAL_ADDRESS: "temporal:7233"}
    entrypoint: [sh, -c]
    command:
      - |
        for attempt in $$(seq 30); do
          temporal operator namespace describe -n default && exit 0
          temporal operator namespace create -n default --retention 2160h
          sleep 2
        done
        exit 1

  ui:
    image: temporalio/ui:2.49.1
    depends_on:
      temporal: {condition: service_healthy}
    environment: {TEMPORAL_ADDRESS: "temporal:7233"}
    ports: ["127.0.0.1:8233:8080"]
    restart: unless-stopped

  worker:
    build: .
    init: true
    user: ${WORKER_USER:?set WORKER_USER to your own uid:gid, so that you can read the store}
    depends_on:
      namespace: {condition: service_completed_successfully}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      FAULTKEEP_KEY: ${FAULTKEEP_KEY:?set FAULTKEEP_KEY to the key that you submit with}
      FAULTKEEP_STORE: ${PROJECT}/.faultkeep
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
      OPENAI_API_KEY:
      ANTHROPIC_API_KEY:
    volumes:
      # Workers look for an experiment's files at the path where it was submitted.
      - type: bind
        source: ${PROJECT:?set PROJECT to the absolute path of the folder that holds your experiments}
        target: ${PROJECT}
    deploy: {replicas: 2}
    restart: unless-stopped

  collector:
    image: otel/opentelemetry-collector-contrib:0.165.0
    environment: {LISTEN_ON: 0.0.0.0, TRACES_ENDPOINT: "http://jaeger:4318"}
    volumes: ["./otel-collector.yaml:/etc/otelcol-contrib/config.yaml:ro"]
    ports: ["127.0.0.1:4318:4318", "127.0.0.1:8889:8889"]
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.17.0
    ports: ["127.0.0.1:16686:16686"]
    restart: unless-stopped

configs:
  tuning:
    content: |
      history.transferProcessorMaxPollRPS:
        - value: 1000

volumes:
  postgres:
