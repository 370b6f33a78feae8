-- One queue for all the work that the worker does.

-- One row for each piece of unfinished work. A job that is done is deleted.
CREATE TABLE jobs (
    tenant      text COLLATE "C" NOT NULL,
    -- The kinds are listed in the server, so a new one needs no migration.
    kind        text COLLATE "C" NOT NULL,
    -- What the job is about, in a form that its kind chooses. Equal jobs share one row.
    subject     text COLLATE "C" NOT NULL,
    private_to  text COLLATE "C",
    state       text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'failed')),
    -- When a queued job may start, or when a running job's lease ends.
    due_at      timestamptz NOT NULL DEFAULT now(),
    -- A random token that only the worker which claimed the job knows.
    lease       text,
    attempts    integer NOT NULL DEFAULT 0,
    -- True if more work has arrived since the job was claimed, so that it has to run again.
    needs_rerun boolean NOT NULL DEFAULT false,
    PRIMARY KEY (tenant, kind, subject),
    CHECK ((state = 'running') = (lease IS NOT NULL))
) PARTITION BY LIST (tenant);
CREATE INDEX jobs_by_due_time ON jobs (kind, due_at) WHERE state <> 'failed';
CALL wall_off_tenants('jobs');
CALL wall_off_colleagues('jobs');
CALL allow('SELECT, INSERT, UPDATE (state, due_at, lease, attempts, needs_rerun), DELETE', 'jobs');

-- Wakes a tenant's workers when a job is queued, whichever statement queued it. Any login can
-- listen on any channel, so the notification has no payload.
CREATE FUNCTION wake_workers() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_notify('jobs_' || NEW.tenant, '');
    RETURN NULL;
END $$;
CREATE TRIGGER job_is_queued AFTER INSERT OR UPDATE ON jobs
    FOR EACH ROW WHEN (NEW.state = 'queued') EXECUTE FUNCTION wake_workers();

-- Sessions were their own queue. A summary that was running is queued again, since the worker
-- that held it cannot use this schema.
CALL create_partitions();
INSERT INTO jobs (tenant, kind, subject, private_to, state, due_at, attempts)
SELECT tenant, 'summary', jsonb_build_array(author, session_id, visibility)::text, private_to,
       CASE state WHEN 'failed' THEN state ELSE 'queued' END,
       CASE state WHEN 'running' THEN now() ELSE due_at END, attempts
FROM sessions WHERE state IN ('queued', 'running', 'failed');

-- A session is now either open or ended. An ended one that has no job has been summarised.
ALTER TABLE sessions ADD is_open boolean NOT NULL DEFAULT false;
UPDATE sessions SET is_open = true WHERE state = 'open';
ALTER TABLE sessions DROP state, DROP lease, DROP attempts;
ALTER TABLE sessions RENAME due_at TO written_at;
CREATE INDEX sessions_open ON sessions (written_at) WHERE is_open;
CALL allow('UPDATE (is_open)', 'sessions');
