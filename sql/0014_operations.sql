-- Read-only logins, readable names, the totals behind the metrics, and providers' fingerprints.

-- Each tenant has a second login, which is its own with `:ro` after it. It sees the same rows.
DO $$
DECLARE
    is_own text := $sql$ login = regexp_replace(session_user, ':ro$', '')::name $sql$;
    tenant text := format('(SELECT name FROM memory.tenants WHERE %s)', is_own);
BEGIN
    EXECUTE format($sql$
        ALTER POLICY own_row ON tenants USING (%1$s);

        -- The key to the HTTP door that the call came with, by its id.
        ALTER TABLE audit_events ADD key_id text;
        CREATE OR REPLACE VIEW audit WITH (security_barrier) AS
            SELECT tenant, request_id, member, door, address, tool, arguments_hash, affected,
                   duration_ms, status, key_id
            FROM audit_events WHERE tenant = %2$s OR session_user = %3$L
            WITH CHECK OPTION;
        CREATE OR REPLACE VIEW recalls WITH (security_barrier) AS
            SELECT tenant, at, request_id, member, recalled, shown, missed, query, is_use
            FROM recall_events
            WHERE tenant = %2$s AND member = current_setting('memory.member', true)
            WITH CHECK OPTION
    $sql$, is_own, tenant, owner_of('tenants'));
END $$;

CREATE OR REPLACE PROCEDURE wall_off_tenants(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    CALL memory.lock_down(relation);
    EXECUTE format($sql$
        DROP POLICY IF EXISTS tenant_wall ON %1$s;
        CREATE POLICY tenant_wall ON %1$s USING (tenant = (
            SELECT name FROM memory.tenants
            WHERE login = regexp_replace(session_user, ':ro$', '')::name))
    $sql$, relation);
    -- A read leaves events, so every login may add those.
    IF relation::text NOT LIKE '%\_events' THEN
        EXECUTE format($sql$
            CREATE OR REPLACE TRIGGER read_only_wall BEFORE INSERT OR UPDATE OR DELETE ON %s
            FOR EACH STATEMENT WHEN (right(session_user, 3) = ':ro')
            EXECUTE FUNCTION memory.refuse_write()
        $sql$, relation);
    END IF;
END $$;

CREATE FUNCTION refuse_write() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied: this login is read-only';
END $$;

-- What an OIDC caller's token last gave as their name. It is shown, and decides nothing.
CREATE TABLE people (
    tenant text COLLATE "C" NOT NULL,
    member text COLLATE "C" NOT NULL,
    name   text NOT NULL,
    PRIMARY KEY (tenant, member)
) PARTITION BY LIST (tenant);
CALL allow('SELECT, INSERT, UPDATE (name)', 'people');

-- The audit events up to the latest `last_at`, added up. They outlast the events themselves.
CREATE TABLE call_totals (
    tenant      text COLLATE "C" NOT NULL,
    key_id      text COLLATE "C" NOT NULL,
    tool        text COLLATE "C" NOT NULL,
    status      text COLLATE "C" NOT NULL,
    -- How many bounds of the histogram these calls took longer than.
    bucket      integer NOT NULL,
    calls       bigint NOT NULL,
    duration_ms double precision NOT NULL,
    last_at     timestamptz NOT NULL,
    PRIMARY KEY (tenant, key_id, tool, status, bucket)
) PARTITION BY LIST (tenant);

-- What a provider's model made of a fixed text when it made this tenant's first vector.
CREATE TABLE fingerprints (
    tenant      text COLLATE "C" NOT NULL,
    model       smallint NOT NULL,
    fingerprint real[] NOT NULL,
    PRIMARY KEY (tenant, model)
) PARTITION BY LIST (tenant);
CALL allow('SELECT, INSERT', 'fingerprints');

-- The worker shares vectors only between tenants that read the same folder.
CALL allow('SELECT (folder)', 'sources');

DO $$
DECLARE
    walled regclass;
BEGIN
    FOR walled IN SELECT c.oid FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
                  WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p')
                    AND NOT relispartition AND attname = 'tenant'
    LOOP
        CALL wall_off_tenants(walled);
    END LOOP;
END $$;
CALL create_partitions();
