-- What was called and what was recalled: two time series, hypertables where TimescaleDB is present.
--
-- A hypertable's chunks inherit its grants but not its policies. So these tables have no grants,
-- and tenants reach them only through views.

CREATE TABLE audit_events (
    tenant         text COLLATE "C" NOT NULL,
    at             timestamptz NOT NULL DEFAULT clock_timestamp(),
    request_id     text COLLATE "C" NOT NULL,
    member         text NOT NULL,
    door           text NOT NULL,
    address        text NOT NULL,
    tool           text NOT NULL,
    arguments_hash text NOT NULL,
    affected       text[] NOT NULL,
    duration_ms    double precision NOT NULL,
    status         text NOT NULL,
    PRIMARY KEY (tenant, at, request_id)
);

CREATE TABLE recall_events (
    tenant     text COLLATE "C" NOT NULL,
    at         timestamptz NOT NULL DEFAULT clock_timestamp(),
    request_id text COLLATE "C" NOT NULL,
    member     text NOT NULL,
    -- The hits of this page that were not weak.
    recalled   text[] NOT NULL,
    -- Every hit of this page and the pages before it. A search's cursor points here.
    shown      text[] NOT NULL,
    PRIMARY KEY (tenant, at, request_id)
);

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'timescaledb') THEN
        PERFORM create_hypertable('audit_events', 'at', create_default_indexes => false);
        PERFORM create_hypertable('recall_events', 'at', create_default_indexes => false);
    END IF;
END $$;

CALL wall_off_tenants('audit_events');
CALL wall_off_tenants('recall_events');

-- Tenants append, by the database's clock. They cannot read it: it names colleagues' private notes.
CREATE VIEW audit WITH (security_barrier) AS
    SELECT tenant, request_id, member, door, address, tool, arguments_hash, affected, duration_ms,
           status
    FROM audit_events
    WHERE tenant = (SELECT name FROM tenants WHERE login = session_user)
    WITH CHECK OPTION;
CALL allow('INSERT', 'audit');

CREATE VIEW recalls WITH (security_barrier) AS
    SELECT tenant, at, request_id, member, recalled, shown
    FROM recall_events
    WHERE tenant = (SELECT name FROM tenants WHERE login = session_user)
      AND member = current_setting('memory.member', true)
    WITH CHECK OPTION;
CALL allow('SELECT, INSERT (tenant, request_id, member, recalled, shown)', 'recalls');
