# PostgreSQL 17 with TimescaleDB and pgvector, all from Debian.
ARG BASE=debian:trixie-slim
FROM ${BASE}
RUN mkdir -p /etc/postgresql-common/createcluster.d \
 && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.d/none.conf \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get upgrade --yes \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        postgresql-17 postgresql-17-pgvector postgresql-17-timescaledb \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
ENV PATH=/usr/lib/postgresql/17/bin:/usr/bin:/bin
USER postgres
# PostgreSQL's fast shutdown, which does not wait for clients.
STOPSIGNAL SIGINT
CMD ["postgres", "--help"]
