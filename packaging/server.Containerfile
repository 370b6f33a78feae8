# The image of the model service, the worker, the HTTP door and the stdio processes.
# Its context is a folder with the two programs.
ARG BASE=debian:trixie-slim
FROM ${BASE}
COPY agent-memory mcp-wrapper /usr/local/bin/
RUN mkdir /etc/mcp && ln -s /run/secrets /etc/mcp/secrets
USER nobody
CMD ["agent-memory", "--help"]
