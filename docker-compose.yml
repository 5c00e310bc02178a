# `docker compose up`, then open the link that the gateway prints. docs/deploy.md has the rest.
name: termbus

x-service: &service
  image: termbus:local
  # The image is built here, and a registry's image of the same name would be a stranger's.
  pull_policy: never
  init: true
  restart: unless-stopped
  # A worker that is told to stop first ends its runs, and reports how they ended.
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test: [CMD, termbus, status, --check]
    interval: 10s
    timeout: 10s
    retries: 3
    start_period: 30s

x-joins-the-broker: &joins-the-broker
  <<: *service
  environment:
    TERMBUS_HOME: /state
    TERMBUS_BUS_KEYS: /keys
    TERMBUS_BUS_HOST: broker
  # The broker makes the keys.
  depends_on:
    broker:
      condition: service_healthy

services:
  broker:
    <<: *service
    build:
      context: .
      args:
        UID: ${TERMBUS_UID:-1000}
        GID: ${TERMBUS_GID:-1000}
    command: [termbus, broker]
    environment:
      TERMBUS_HOME: /state
      TERMBUS_BUS_KEYS: /keys
      TERMBUS_BUS_LISTEN: 0.0.0.0
    volumes:
      - broker-state:/state
      - keys:/keys

  ptyworker:
    <<: *joins-the-broker
    command: [termbus, ptyworker]
    volumes:
      - ptyworker-state:/state
      - keys:/keys:ro
      - ${TERMBUS_WORKSPACE:-.}:/workspace

  # Replicas share the volume, and each locks a folder of its own there, which gives it its name.
  taskworker:
    <<: *joins-the-broker
    command: [termbus, taskworker]
    volumes:
      - taskworker-state:/state
      - keys:/keys:ro
      - ${TERMBUS_WORKSPACE:-.}:/workspace

  gateway:
    <<: *joins-the-broker
    command: [termbus, gateway, --host, 0.0.0.0, --port, "${TERMBUS_PORT:-7717}", --root, /workspace, --print-link]
    ports:
      - 127.0.0.1:${TERMBUS_PORT:-7717}:${TERMBUS_PORT:-7717}
    volumes:
      - gateway-state:/state
      - keys:/keys:ro

volumes:
  keys:
  broker-state:
  ptyworker-state:
  taskworker-state:
  gateway-state:
