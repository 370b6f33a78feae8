# Written by `agent-memory setup`, with the variables in .env beside it.
# The containers meet at Unix sockets, and each mounts only its own secrets. None has a network,
# but for the model service when the settings name a provider, and the HTTP door when it is on.
version: "2.4"

x-confined: &confined
  restart: unless-stopped
  network_mode: none
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-server: &server
  <<: *confined
  image: ${SERVER_IMAGE}
  # A mounted file keeps its old content when it is replaced, so new settings need new containers.
  labels: { agent-memory.settings: "${SETTINGS_DIGEST}" }

services:
  database:
    <<: *confined
    container_name: agent-memory-database
    image: ${DATABASE_IMAGE}
    user: ${DATABASE_USER}
    command:
      - postgres
      - -D/var/lib/agent-memory/postgres/data
      - -k/var/lib/agent-memory/sockets/database
      - --listen_addresses=
      - --max_connections=400
      - --shared_buffers=${DATABASE_BUFFERS}
      - --shared_preload_libraries=timescaledb
    shm_size: 256m
    stop_grace_period: 1m
    volumes:
      - /var/lib/agent-memory/postgres:/var/lib/agent-memory/postgres
      - /var/lib/agent-memory/sockets/database:/var/lib/agent-memory/sockets/database
    healthcheck:
      test: [CMD, pg_isready, -Upostgres, -h/var/lib/agent-memory/sockets/database]
      interval: 30s

  models:
    <<: *server
    container_name: agent-memory-models
    user: ${MODELS_USER}
    network_mode: ${MODELS_NETWORK}
    command: [agent-memory, models]
    volumes:
      - /etc/mcp/provider-secrets:/etc/mcp/provider-secrets:ro
      - /etc/ssl/certs:/etc/ssl/certs:ro
      - /etc/mcp/agent-memory.toml:/etc/mcp/agent-memory.toml:ro
      - /var/lib/agent-memory/models:/var/lib/agent-memory/models:ro
      - /var/lib/agent-memory/sockets/models:/var/lib/agent-memory/sockets/models
      - /var/lib/agent-memory/sockets/chat:/var/lib/agent-memory/sockets/chat:ro

  chat:
    <<: *confined
    profiles: [chat]
    container_name: agent-memory-chat
    image: ${CHAT_IMAGE}
    user: ${MODELS_USER}
    labels: { agent-memory.model: "${CHAT_STAMP}" }
    # llama.cpp's own images have the program in /app, and check its health at a TCP port.
    entrypoint: [sh, -c, 'rm -f /sockets/chat.sock; PATH=/app:$$PATH exec llama-server "$$@"', sh]
    command: [--host, /sockets/chat.sock, --model, "/models/${CHAT_MODEL}", --ctx-size, "8192", --parallel, "1"]
    healthcheck: { disable: true }
    volumes:
      - /var/lib/agent-memory/models/chat:/models:ro
      - /var/lib/agent-memory/sockets/chat:/sockets

  worker:
    <<: *server
    container_name: agent-memory-worker
    user: ${WORKER_USER}
    group_add: ["${SOCKET_GROUP}"]
    command: [agent-memory, worker]
    volumes:
      - /etc/mcp/agent-memory.toml:/etc/mcp/agent-memory.toml:ro
      - /etc/mcp/worker-secrets:/etc/mcp/worker-secrets:ro
      - /var/lib/agent-memory/sockets:/var/lib/agent-memory/sockets:ro

  http:
    <<: *server
    profiles: [http]
    container_name: agent-memory-http
    user: ${HTTP_USER}
    group_add: ["${SOCKET_GROUP}"]
    network_mode: host
    command: [agent-memory, http]
    volumes:
      - /etc/mcp/agent-memory.toml:/etc/mcp/agent-memory.toml:ro
      - /etc/mcp/http-secrets:/etc/mcp/http-secrets:ro
      # For keys.json. The modes keep every key and password there from this user.
      - /etc/mcp/secrets:/run/secrets:ro
      - /etc/ssl/certs:/etc/ssl/certs:ro
      - /var/lib/agent-memory/sockets:/var/lib/agent-memory/sockets:ro
      - /var/lib/agent-memory/proxy:/var/lib/agent-memory/proxy

  # Idle by itself: mcp-wrapper runs one `agent-memory stdio` in it for each client.
  stdio: &stdio
    <<: *server
    container_name: mcp-agent-memory
    user: ${STDIO_USER}
    group_add: ["${STDIO_GROUP}", "${SOCKET_GROUP}"]
    command: [sleep, infinity]
    stop_signal: SIGKILL
    volumes:
      - /etc/mcp/agent-memory.toml:/etc/mcp/agent-memory.toml:ro
      - /etc/mcp/secrets:/run/secrets:ro
      - /var/lib/agent-memory/sockets:/var/lib/agent-memory/sockets:ro

  # The same for read-only members. Its groups do not lead to the passwords that allow writing.
  reader:
    <<: *stdio
    container_name: agent-memory-reader
    user: ${READER_USER}
    group_add: ["${READER_GROUP}", "${SOCKET_GROUP}"]
