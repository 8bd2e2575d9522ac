# Meanwhile scaled out. Its secrets come from docker/.env; docs/deploying.md says how to make them.
name: meanwhile

x-meanwhile: &meanwhile
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  # A worker lets calls finish for MEANWHILE_GRACE_SECONDS, then releases the rest.
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["home:/data"]
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://meanwhile:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432/meanwhile
    REDIS_URL: redis://redis:6379/0
    MEANWHILE_SECRET_KEY: ${MEANWHILE_SECRET_KEY:?set it in docker/.env}
    MEANWHILE_URL: ${MEANWHILE_URL:-http://127.0.0.1:8000}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: meanwhile
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, meanwhile]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # It carries only wake-up calls, so nothing in it needs saving.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  migrate:
    <<: *meanwhile
    command: [migrate]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *meanwhile
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, meanwhile, health, web]
      start_period: 30s

  beat:
    <<: *meanwhile
    command: [beat]
    healthcheck:
      test: [CMD, meanwhile, health, beat]
      start_period: 30s

  worker:
    <<: *meanwhile
    command: [worker]
    healthcheck:
      test: [CMD, meanwhile, health, worker]
      start_period: 30s

volumes:
  home:
  postgres:
