-- Tenants, and the procedures that put every later table behind the same walls.
--
-- Migrations run as the owner, `<group>__owner`. Each tenant logs in as a member of `<group>`.

ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON ROUTINES FROM PUBLIC;

CREATE FUNCTION owner_of(relation regclass) RETURNS name
    RETURN (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = relation);

-- Forces row-level security on a table, and admits the operator. The test is on `session_user`,
-- because behind a view `current_user` is the owner for every tenant.
CREATE PROCEDURE lock_down(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        ALTER TABLE %1$s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        DROP POLICY IF EXISTS operator ON %1$s;
        CREATE POLICY operator ON %1$s TO %2$I USING (session_user = %2$L)
    $sql$, relation, memory.owner_of(relation));
END $$;

CREATE PROCEDURE allow(privileges text, relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT %s ON %s TO %I',
                   privileges, relation, regexp_replace(memory.owner_of(relation), '__owner$', ''));
END $$;

-- The tenant wall. It rests on the login alone, so it holds against raw SQL.
CREATE PROCEDURE wall_off_tenants(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    CALL memory.lock_down(relation);
    EXECUTE format('CREATE POLICY tenant_wall ON %s USING (
                        tenant = (SELECT name FROM memory.tenants WHERE login = session_user))',
                   relation);
END $$;

-- The wall around private notes. It rests on the server's word, given at the start of each
-- transaction: `memory.member` names the caller, and the worker sets `memory.worker`.
CREATE PROCEDURE wall_off_colleagues(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($policy$
        CREATE POLICY private_wall ON %s AS RESTRICTIVE USING (
            private_to IS NULL
            OR private_to = (SELECT current_setting('memory.member', true))
            OR (SELECT current_setting('memory.worker', true) = 'on' OR session_user = %L))
    $policy$, relation, memory.owner_of(relation));
END $$;

CREATE TABLE tenants (
    name  text COLLATE "C" PRIMARY KEY,
    login name NOT NULL UNIQUE
);
CALL lock_down('tenants');
CREATE POLICY own_row ON tenants FOR SELECT USING (login = session_user);
CALL allow('SELECT', 'tenants');

-- Gives every tenant a partition of every partitioned table. A vector index shared between tenants
-- starves the small ones. Partitions inherit no grants, so they are reached only through the parent.
CREATE PROCEDURE create_partitions() LANGUAGE plpgsql AS $$
DECLARE
    missing record;
BEGIN
    FOR missing IN
        SELECT c.relname AS parent, t.name AS tenant, c.relname || '__' || t.name AS partition
        FROM pg_class c, tenants t
        WHERE c.relnamespace = 'memory'::regnamespace AND c.relkind = 'p'
          AND to_regclass(format('memory.%I', c.relname || '__' || t.name)) IS NULL
    LOOP
        EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES IN (%L)',
                       missing.partition, missing.parent, missing.tenant);
        CALL lock_down(quote_ident(missing.partition)::regclass);
    END LOOP;
END $$;

-- The migration runner creates this table. Every transaction reads it.
CALL lock_down('migrations');
CREATE POLICY readable ON migrations FOR SELECT USING (true);
CALL allow('SELECT', 'migrations');
