# Three replicas on PostgreSQL, with Prometheus, for trying out on one machine:
#   POSTGRES_PASSWORD=... docker compose -f deploy/compose/compose.yaml up --build
#   banditctl --server ipv4:127.0.0.1:50051,127.0.0.1:50052,127.0.0.1:50053 list
# The replicas run without TLS or tokens, so their ports are published on loopback only.
name: banditd

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: banditd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=banditd]
      interval: 2s
      retries: 30

  banditd:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [--listen=0.0.0.0:50051, --http=0.0.0.0:8080, --insecure]
    environment:
      BANDITD_STORE: postgresql://banditd@postgres/banditd
      PGPASSWORD: ${POSTGRES_PASSWORD}
    deploy: {replicas: 3}
    ports:
      - 127.0.0.1:50051-50053:50051
      - 127.0.0.1:8080-8082:8080
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, banditctl, changes, --last=1]
      interval: 10s
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports:
      - 127.0.0.1:9090:9090

volumes:
  postgres:
