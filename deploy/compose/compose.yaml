# Two gateways that act as one, on one PostgreSQL. See docs/deploying.md.
#
# Beside this file it needs:
#   bundle/bundle.json   from `mcpfw compile --sign KEY -o`, of a policy that has callers with keys
#   bundle/signing.pub   the public half of KEY
#   .env                 POSTGRES_PASSWORD, MCPFW_OPERATOR_TOKEN, and each ${NAME} of the policy
name: mcpfw

x-gateway: &gateway
  build: ../..
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s
  depends_on:
    postgres: {condition: service_healthy}
  env_file: .env
  environment:
    MCPFW_STATE: postgres://mcpfw@postgres/mcpfw?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    MCPFW_OPERATOR_TOKEN: ${MCPFW_OPERATOR_TOKEN:?set it in .env}
    MCPFW_TRUST: /etc/mcpfw/signing.pub
    MCPFW_DRAIN_TIMEOUT: 30s
    # The names by which agents in other containers reach the gateways.
    MCPFW_ALLOWED_HOST: gateway-a,gateway-b
  # The folder, not the file: a mounted file would not follow when the bundle is replaced.
  volumes: ["./bundle:/etc/mcpfw:ro"]
  networks: [default, database]

services:
  gateway-a:
    <<: *gateway
    ports: ["127.0.0.1:8787:8787"]

  gateway-b:
    <<: *gateway
    ports: ["127.0.0.1:8788:8787"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mcpfw
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      # Over TCP, since the image first starts a server that listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mcpfw]
      interval: 5s
      retries: 12
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]

networks:
  # Whoever can write to the database can approve calls, so only the gateways reach it.
  database: {internal: true}

volumes:
  postgres:
