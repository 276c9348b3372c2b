# Label Studio on PostgreSQL, Redis, the backend and its workers. configure.py writes its .env.
name: landloop

x-landloop: &landloop
  build: { context: .., dockerfile: docker/Dockerfile, target: landloop }
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 5
  start_period: 5m

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: studio
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run configure.py}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, studio]

  # It keeps nothing on disk: a lost job is planned again from the ledger.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?run configure.py}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run configure.py}
    networks: [jobs]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -p, "6379", -e, ping]

  label-studio:
    <<: *landloop
    build: { context: .., dockerfile: docker/Dockerfile, target: studio }
    command:
      - python
      - -m
      - landloop.launch.studio_main
      - start
      - --no-browser
      - --enable-legacy-api-token
      - --internal-host
      - 0.0.0.0
      - --port
      - "8080"
    environment:
      DJANGO_DB: default
      POSTGRE_HOST: postgres
      POSTGRE_PORT: "5432"
      POSTGRE_NAME: studio
      POSTGRE_USER: studio
      POSTGRE_PASSWORD: ${POSTGRES_PASSWORD:?run configure.py}
      LABEL_STUDIO_BASE_DATA_DIR: /label-studio
      LABEL_STUDIO_HOST: ${LANDLOOP_STUDIO_PAGE:-http://localhost:8080}
      LABEL_STUDIO_CSRF_TRUSTED_ORIGINS: ${LANDLOOP_STUDIO_PAGE:-http://localhost:8080}
      LABEL_STUDIO_USERNAME: ${LABEL_STUDIO_USERNAME:-owner@landloop.local}
      LABEL_STUDIO_PASSWORD: ${LABEL_STUDIO_PASSWORD:?run configure.py}
      LABEL_STUDIO_USER_TOKEN: ${LABEL_STUDIO_API_KEY:?run configure.py}
      LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK: "true"
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""
      # Label Studio's guards against private addresses stay on, and let these through.
      LANDLOOP_ALLOWED_HOSTS: backend:9090 ${LANDLOOP_ALLOWED_HOSTS:-}
    volumes: ["label-studio:/label-studio"]
    networks: [web, database]
    ports: ["${LISTEN:-127.0.0.1}:8080:8080"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8080/health').raise_for_status()"]

  backend:
    <<: *landloop
    command: [landloop, serve, --host, 0.0.0.0, --port, "9090"]
    environment:
      LABEL_STUDIO_URL: http://label-studio:8080
      LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?run configure.py}
      REDIS_URL: &redis-url redis://:${REDIS_PASSWORD:?run configure.py}@redis:6379
      LANDLOOP_WORKSPACE: /workspace
      LANDLOOP_PASSWORD: ${LANDLOOP_PASSWORD:?run configure.py}
      LANDLOOP_BACKEND_URL: http://backend:9090
      LANDLOOP_BACKEND_PAGE: ${LANDLOOP_BACKEND_PAGE:-http://localhost:9090}
      LANDLOOP_STUDIO_PAGE: ${LANDLOOP_STUDIO_PAGE:-http://localhost:8080}
      LANDLOOP_ALLOWED_HOSTS: ${LANDLOOP_ALLOWED_HOSTS:-}
      # The backend fetches the pretrained weights, or finds them in WEIGHTS, and puts them in the store.
      LANDLOOP_WEIGHTS: ${WEIGHTS:+/weights}
      LANDLOOP_PRETRAINED: ${LANDLOOP_PRETRAINED:-1}
      HF_ENDPOINT: ${HF_ENDPOINT:-https://huggingface.co}
    volumes:
      - cache:/cache
      - ${WEIGHTS:-no-weights}:/weights:ro
      - workspace:/workspace
      - store:/workspace/store
      - ${IMAGES:?run configure.py}:/images:ro
    networks: [web, jobs]
    ports: ["${LISTEN:-127.0.0.1}:9090:9090"]
    depends_on:
      label-studio: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:9090/health').raise_for_status()"]

  # A worker has Redis and the store: no token, no ledger, and no way out. Add more with --scale worker=N.
  worker:
    <<: *landloop
    command: [landloop, worker, --store, /store]
    environment:
      REDIS_URL: *redis-url
    volumes: ["store:/store"]
    networks: [jobs]
    depends_on:
      backend: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import os, redis; redis.from_url(os.environ['REDIS_URL']).ping()"]

networks:
  web:
  database: { internal: true }
  jobs: { internal: true }

volumes:
  postgres:
  label-studio:
  workspace:
  store:
  cache:
  no-weights:
