# The whole platform on one machine. docs/cluster.md gives the commands.
name: theramark

x-worker-image: &worker-image
  image: theramark-worker:0.1.0
  pull_policy: never
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-ray-token: &ray-token
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN_PATH: /run/secrets/ray-token

services:
  theramark:
    <<: *worker-image
    # Only here: builds of one tag would run at once, and collide.
    build: {context: .., dockerfile: deploy/Dockerfile, target: worker}
    command: [theramark, serve, --host, 0.0.0.0, --port, "50051", --ray, "ray://ray-head:10001"]
    environment:
      <<: *ray-token
      THERAMARK_DATABASE_URL: postgresql://theramark:${DATABASE_PASSWORD:?run deploy/make-secrets}@postgres/theramark
      THERAMARK_TLS_CERT: /run/secrets/tls.crt
      THERAMARK_TLS_KEY: /run/secrets/tls.key
      THERAMARK_TLS_CA: /run/secrets/ca.crt
      THERAMARK_HTTP_PORT: "3000"
      THERAMARK_METRICS_PORT: "9090"
    secrets: [tls.crt, tls.key, ca.crt, ray-token]
    volumes: ["state:/var/lib/theramark"]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:3000:3000"]
    networks: [inside, published]
    stop_grace_period: 60s
    # Without it, `up --wait` returns before the first token exists.
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - |
          import http.client, ssl, sys
          trust = ssl.create_default_context(cafile="/run/secrets/ca.crt")
          server = http.client.HTTPSConnection("127.0.0.1", 9090, context=trust)
          server.request("GET", "/readyz")
          sys.exit(server.getresponse().status != 200)
      interval: 10s
      start_period: 3m
    depends_on:
      postgres: {condition: service_healthy}
      ray-head: {condition: service_healthy}

  ray-head:
    <<: *worker-image
    command: [ray, start, --head, --port=6379, --num-cpus=0, --include-dashboard=false, --block]
    environment: *ray-token
    secrets: [ray-token]
    networks: [inside]
    shm_size: 2gb
    healthcheck: {test: [CMD, ray, health-check, "--address=127.0.0.1:6379"], interval: 15s, retries: 8}

  ray-worker:
    <<: *worker-image
    command: [ray, start, "--address=ray-head:6379", --block]
    environment: *ray-token
    secrets: [ray-token]
    networks: [inside]
    shm_size: 2gb
    depends_on:
      ray-head: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: theramark
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?run deploy/make-secrets}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [inside]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=theramark], interval: 5s, retries: 12}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [ca.crt, metrics-token]
    volumes:
      - ./monitoring/prometheus-compose.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - metrics:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    networks: [inside, published]

networks:
  inside: {internal: true}
  published: {}

volumes:
  state: {}
  database: {}
  metrics: {}

secrets:
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
  ca.crt: {file: secrets/ca.crt}
  ray-token: {file: secrets/ray-token}
  metrics-token: {file: secrets/metrics-token}
