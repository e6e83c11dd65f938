# Postgres, and Scorewatch serving the demo at http://127.0.0.1:8000. Sign in with the token.
#   export POSTGRES_PASSWORD=$(openssl rand -hex 16) SCOREWATCH_TOKEN=$(openssl rand -hex 16)
#   docker compose up
services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: scorewatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
    volumes:
      - postgres:/var/lib/postgresql/data
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5433}:5432
    healthcheck:
      # Over TCP, which the image's first, temporary server does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, scorewatch]
      interval: 5s
      retries: 12
    restart: unless-stopped

  scorewatch:
    build: .
    init: true
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
      SCOREWATCH_TOKEN: ${SCOREWATCH_TOKEN:?choose a token for signing in}
      DEMO_DATABASE: postgresql://scorewatch@postgres/scorewatch
    # The demo is built on the first start alone. Its report is the last thing that it writes.
    command:
      - sh
      - -ec
      - |
        [ -f reports/weekly.html ] || scorewatch demo --dir . --postgres "$$DEMO_DATABASE"
        exec scorewatch serve --host 0.0.0.0
    volumes:
      - demo:/data
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 3m
    restart: unless-stopped

volumes:
  postgres:
  demo:
