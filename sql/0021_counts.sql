-- What the metrics' listener may know. Its login, `<group>__stats`, belongs to no tenant and so
-- sees no row. It can only call the functions here, which run as the owner and return counts.

CREATE FUNCTION metrics_login_of(relation regclass) RETURNS name
    RETURN regexp_replace(owner_of(relation), '__owner$', '__stats');

-- The policy `counts` holds for the owner's role alone. The listener has that role only while one of
-- these functions runs, or behind a view that is limited to the login's tenant.
CREATE PROCEDURE open_for_counts(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        DROP POLICY IF EXISTS counts ON %1$s;
        CREATE POLICY counts ON %1$s FOR SELECT TO %2$I USING (session_user = %3$L)
    $sql$, relation, memory.owner_of(relation), memory.metrics_login_of(relation));
END $$;

CREATE OR REPLACE PROCEDURE wall_off_reviews(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        DROP POLICY IF EXISTS own_reviews ON %1$s;
        DROP POLICY IF EXISTS unclaimed ON %1$s;
        CREATE POLICY own_reviews ON %1$s AS RESTRICTIVE USING (
            session_user IN (%2$L, %3$L) OR member = (SELECT current_setting('memory.member', true)));
        CREATE POLICY unclaimed ON %1$s AS RESTRICTIVE FOR DELETE USING (
            session_user = %2$L OR claimed_at IS NULL)
    $sql$, relation, memory.owner_of(relation), memory.metrics_login_of(relation));
END $$;
CALL wall_off_reviews('reviews');

-- The calls before `until` that `call_totals` does not have yet, in its columns. Raw SQL can record
-- any text and number, and must not be able to make this fail. `width_bucket` takes lower bounds, and
-- the histogram has upper ones, so the caller gives them negated and in reverse order.
CREATE FUNCTION uncounted_calls(negated_bounds float8[], until timestamptz)
RETURNS TABLE (tenant text, key_id text, tool text, status text, bucket integer, calls bigint,
               duration_ms float8, last_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT e.* FROM memory.tenants t, LATERAL (
        SELECT tenant, left(coalesce(key_id, ''), 64), left(tool, 64), left(status, 64),
               cardinality(negated_bounds) - width_bucket(-duration_ms::float8, negated_bounds),
               count(*), sum(least(abs(duration_ms::float8), 1e9)), max(at)
        FROM memory.audit_events
        WHERE tenant = t.name AND door NOT IN ('worker', 'operator') AND at < until
          AND at > (SELECT coalesce(max(last_at), '-infinity') FROM memory.call_totals
                    WHERE tenant = t.name)
        GROUP BY 1, 2, 3, 4, 5) e
$$;

CREATE FUNCTION count_calls(negated_bounds float8[])
RETURNS TABLE (tenant text, tool text, status text, bucket integer, count bigint, duration_ms float8)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tenant, tool, status, bucket, sum(calls)::int8, sum(duration_ms)
    FROM (TABLE memory.call_totals
          UNION ALL SELECT * FROM memory.uncounted_calls(negated_bounds, 'infinity')) c
    GROUP BY 1, 2, 3, 4
$$;

-- One row for each tenant and each of these kinds of job. Members' reviews are the kind `review`.
CREATE FUNCTION count_queues(kinds text[])
RETURNS TABLE (tenant text, kind text, waiting bigint, failed bigint, age_seconds float8)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    -- The jobs of private notes count too.
    SELECT set_config('memory.worker', 'on', true);
    SELECT name, k.kind, count(*) FILTER (WHERE state <> 'failed'),
           count(*) FILTER (WHERE state = 'failed'),
           greatest(date_part('epoch', now() - min(due_at) FILTER (WHERE state <> 'failed')), 0)
    FROM memory.tenants CROSS JOIN unnest(kinds) k (kind) LEFT JOIN (
        SELECT tenant, kind, state, due_at FROM memory.jobs UNION ALL
        SELECT tenant, 'review', state, requested_at FROM memory.reviews WHERE state = 'queued') j
      ON (j.tenant, j.kind) = (name, k.kind)
    GROUP BY 1, 2 ORDER BY 1, 2
$$;

-- One row for each tenant. The effects are those of team notes, from the day of `since` on.
CREATE FUNCTION count_notes(since timestamptz)
RETURNS TABLE (tenant text, stale_notes bigint, pending_vectors bigint, synced_at timestamptz,
               told bigint, heeded bigint, fixed bigint, ignored bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    each_tenant text;
BEGIN
    PERFORM set_config('memory.worker', 'on', true);
    FOR each_tenant IN SELECT name FROM memory.tenants ORDER BY name LOOP
        PERFORM set_config('memory.tenant', each_tenant, true);
        -- A plan holds for one value of `this_tenant()`, and EXECUTE makes a new one each time.
        RETURN QUERY EXECUTE $sql$
            SELECT $1,
                   (SELECT count(DISTINCT note) FROM memory.concerns JOIN memory.active_notes ON id = note
                    WHERE concern = 'stale' AND audience = ''),
                   (SELECT count(*) FROM memory.backlog WHERE tenant = $1)
                   + (SELECT count(*) FROM memory.section_backlog WHERE tenant = $1),
                   (SELECT min(synced_at) FROM memory.sources WHERE tenant = $1),
                   coalesce(sum(told), 0), coalesce(sum(heeded), 0), coalesce(sum(fixed), 0),
                   coalesce(sum(ignored), 0)
            FROM memory.team_effects WHERE day >= ($2 AT TIME ZONE 'UTC')::date
        $sql$ USING each_tenant, since;
    END LOOP;
END $$;

-- The tables that these functions read.
DO $$
DECLARE
    counted regclass;
BEGIN
    FOREACH counted IN ARRAY '{tenants, audit_events, call_totals, jobs, reviews, notes, checks,
                               backlog, section_backlog, sources, effects}'::regclass[]
    LOOP
        CALL open_for_counts(counted);
    END LOOP;
END $$;
