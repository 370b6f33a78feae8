-- The whole schema, without the tenants' partitions. It is generated from the migrations:
-- UPDATE_SCHEMA=1 scripts/test schema_sql

CREATE SCHEMA memory;

CREATE PROCEDURE memory.allow(IN privileges text, IN relation regclass)
    LANGUAGE plpgsql
    AS $_$
BEGIN
    EXECUTE format('GRANT %s ON %s TO %I',
                   privileges, relation, regexp_replace(memory.owner_of(relation), '__owner$', ''));
END $_$;

CREATE FUNCTION memory.count_calls(negated_bounds double precision[]) RETURNS TABLE(tenant text, tool text, status text, bucket integer, count bigint, duration_ms double precision)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT tenant, tool, status, bucket, sum(calls)::int8, sum(duration_ms)
    FROM (TABLE memory.call_totals
          UNION ALL SELECT * FROM memory.uncounted_calls(negated_bounds, 'infinity')) c
    GROUP BY 1, 2, 3, 4
$$;

CREATE FUNCTION memory.count_notes(since timestamp with time zone) RETURNS TABLE(tenant text, stale_notes bigint, pending_vectors bigint, synced_at timestamp with time zone, told bigint, heeded bigint, fixed bigint, ignored bigint)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
END $_$;

CREATE FUNCTION memory.count_queues(kinds text[]) RETURNS TABLE(tenant text, kind text, waiting bigint, failed bigint, age_seconds double precision)
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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

CREATE PROCEDURE memory.create_partitions()
    LANGUAGE plpgsql
    AS $$
DECLARE
    missing record;
    unsampled name;
BEGIN
    FOR missing IN
        SELECT c.oid, c.relname AS parent, t.name AS tenant, c.relname || '__' || t.name AS partition
        FROM pg_class c, tenants t
        WHERE c.relnamespace = 'memory'::regnamespace AND c.relkind = 'p'
          AND to_regclass(format('memory.%I', c.relname || '__' || t.name)) IS NULL
    LOOP
        EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES IN (%L)',
                       missing.partition, missing.parent, missing.tenant);
        CALL lock_down(quote_ident(missing.partition)::regclass);
        FOR unsampled IN SELECT attname FROM pg_attribute
                         WHERE attrelid = missing.oid AND attstattarget = 0 AND attnum > 0 AND NOT attisdropped
        LOOP
            EXECUTE format('ALTER TABLE %I ALTER %I SET STATISTICS 0', missing.partition, unsampled);
        END LOOP;
    END LOOP;
END $$;

CREATE FUNCTION memory.erase_reason() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    NEW.reason := NULL;
    RETURN NEW;
END $$;

CREATE FUNCTION memory.follow_version() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    present record;
BEGIN
    -- A new note is its own latest version already.
    IF TG_OP = 'INSERT' AND EXISTS (
        SELECT FROM memory.notes WHERE (tenant, id, version) = (NEW.tenant, NEW.id, NEW.version))
    THEN
        RETURN NULL;
    END IF;
    SELECT version, revision, author, audience, changed_at INTO present FROM memory.notes
    WHERE (tenant, id) = (NEW.tenant, NEW.id) FOR NO KEY UPDATE;
    IF TG_OP = 'INSERT' AND (present.author IS DISTINCT FROM NEW.author
                             OR NEW.version > present.version AND NEW.changed_at < present.changed_at) THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'permission denied: version %s does not follow the history of %s', NEW.version, NEW.id);
    END IF;
    IF NEW.version < present.version OR EXISTS (
        SELECT FROM memory.note_versions WHERE (tenant, id, version) = (NEW.tenant, NEW.id, NEW.version + 1))
    THEN
        RETURN NULL;
    END IF;
    UPDATE memory.notes
    SET (version, revision, content, bytes, digest, project, project_spelling, scope_source, path, repo,
         tags, visibility, audience, author, source, session_id, import_session, occurred_at, created_at,
         status, superseded_by, review_reason, change, change_reason, changed_by, changed_at, run,
         provenance, origin, files, branch, commit, basis, asserted_at, text_version, confirmed_by,
         confirmed_at, pinned, expires_at, conflicts_with, distinct_from, triggers, archived, handoff)
      = (SELECT version, revision, content, bytes, digest, project, project_spelling, scope_source, path, repo,
         tags, visibility, audience, author, source, session_id, import_session, occurred_at, created_at,
         status, superseded_by, review_reason, change, change_reason, changed_by, changed_at, run,
         provenance, origin, files, branch, commit, basis, asserted_at, text_version, confirmed_by,
         confirmed_at, pinned, expires_at, conflicts_with, distinct_from, triggers, archived, handoff
         FROM (SELECT NEW.*) latest)
    WHERE (tenant, id) = (NEW.tenant, NEW.id);
    IF NEW.audience <> '' AND present.audience = '' THEN
        UPDATE memory.note_versions SET audience = NEW.audience
        WHERE (tenant, id, audience) = (NEW.tenant, NEW.id, '');
    END IF;
    IF NEW.revision <> present.revision THEN
        WITH old AS (DELETE FROM memory.postings WHERE (tenant, note) = (NEW.tenant, NEW.id) RETURNING *)
        INSERT INTO memory.past_postings SELECT * FROM old;
        WITH old AS (DELETE FROM memory.passages WHERE (tenant, note) = (NEW.tenant, NEW.id) RETURNING *)
        INSERT INTO memory.past_passages SELECT * FROM old;
    END IF;
    RETURN NULL;
END $$;

CREATE PROCEDURE memory.hang_on_notes(IN relation regclass, IN version_column name DEFAULT NULL::name, IN note_column name DEFAULT 'note'::name, IN audience_column name DEFAULT 'audience'::name)
    LANGUAGE plpgsql
    AS $$
BEGIN
    EXECUTE format(
        'ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES memory.%I (%s) ON UPDATE CASCADE ON DELETE CASCADE',
        relation,
        concat_ws(', ', 'tenant', quote_ident(note_column), quote_ident(version_column), quote_ident(audience_column)),
        CASE WHEN version_column IS NULL THEN 'notes' ELSE 'note_versions' END,
        CASE WHEN version_column IS NULL THEN 'tenant, id, audience' ELSE 'tenant, id, version, audience' END);
    CALL memory.wall_off_colleagues(relation);
END $$;

CREATE FUNCTION memory.keep_statistics() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    tenant text := coalesce(memory.tenant_of_the_login(), current_setting('memory.tenant', true));
    partition regclass := to_regclass(format('memory.%I', concat(TG_TABLE_NAME, '__', tenant)));
BEGIN
    IF pg_relation_size(partition) > 8192::bigint * (SELECT 2 * relpages + 2 FROM pg_class WHERE oid = partition) THEN
        EXECUTE format('ANALYZE (SKIP_LOCKED) %s', partition);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION memory.keep_tallies() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    change memory.tallies;
BEGIN
    FOR change IN SELECT tenant, project, audience, status, archived, count(*) * TG_ARGV[0]::int
                  FROM changed GROUP BY 1, 2, 3, 4, 5
    LOOP
        WITH merged AS (
            DELETE FROM memory.tallies WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM memory.tallies
                WHERE (tenant, project, audience, status, archived)
                      = (change.tenant, change.project, change.audience, change.status, change.archived)
                FOR UPDATE SKIP LOCKED))
            RETURNING notes)
        INSERT INTO memory.tallies
        SELECT change.tenant, change.project, change.audience, change.status, change.archived, total
        FROM (SELECT change.notes + coalesce(sum(notes), 0) AS total FROM merged) t
        -- Even a count of 0 gets a new row here, which is how a server sees that a project has changed.
        WHERE total <> 0 OR change.notes > 0;
    END LOOP;
    RETURN NULL;
END $$;

CREATE PROCEDURE memory.lock_down(IN relation regclass)
    LANGUAGE plpgsql
    AS $_$
BEGIN
    EXECUTE format($sql$
        ALTER TABLE %1$s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        DROP POLICY IF EXISTS operator ON %1$s;
        CREATE POLICY operator ON %1$s TO %2$I
            USING (session_user = %2$L OR current_setting('is_superuser')::bool)
    $sql$, relation, memory.owner_of(relation));
END $_$;

CREATE FUNCTION memory.owner_of(relation regclass) RETURNS name
    LANGUAGE sql
    RETURN (SELECT pg_get_userbyid(pg_class.relowner) AS pg_get_userbyid FROM pg_class WHERE (pg_class.oid = (owner_of.relation)::oid));

CREATE FUNCTION memory.metrics_login_of(relation regclass) RETURNS name
    LANGUAGE sql
    RETURN regexp_replace((memory.owner_of(relation))::text, '__owner$'::text, '__stats'::text);

CREATE PROCEDURE memory.open_for_counts(IN relation regclass)
    LANGUAGE plpgsql
    AS $_$
BEGIN
    EXECUTE format($sql$
        DROP POLICY IF EXISTS counts ON %1$s;
        CREATE POLICY counts ON %1$s FOR SELECT TO %2$I USING (session_user = %3$L)
    $sql$, relation, memory.owner_of(relation), memory.metrics_login_of(relation));
END $_$;

CREATE FUNCTION memory.record_new_notes() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    INSERT INTO memory.note_versions SELECT * FROM added;
    RETURN NULL;
END $$;

CREATE FUNCTION memory.refuse_write() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied: this login is read-only';
END $$;

CREATE TABLE memory.tenants (
    name text NOT NULL COLLATE pg_catalog."C",
    login name NOT NULL,
    erased_at timestamp with time zone,
    needs_vacuum boolean DEFAULT false NOT NULL
);
ALTER TABLE ONLY memory.tenants FORCE ROW LEVEL SECURITY;

CREATE FUNCTION memory.tenant_of_the_login() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (SELECT tenants.name FROM memory.tenants WHERE (tenants.login = (regexp_replace((SESSION_USER)::text, ':ro$'::text, ''::text))::name));

CREATE FUNCTION memory.this_tenant() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN current_setting('memory.tenant'::text, true);

CREATE FUNCTION memory.uncounted_calls(negated_bounds double precision[], until timestamp with time zone) RETURNS TABLE(tenant text, key_id text, tool text, status text, bucket integer, calls bigint, duration_ms double precision, last_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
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

CREATE FUNCTION memory.wake_workers() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    PERFORM pg_notify('jobs_' || NEW.tenant, '');
    RETURN NULL;
END $$;

CREATE PROCEDURE memory.wall_off_colleagues(IN relation regclass)
    LANGUAGE plpgsql
    AS $_$
BEGIN
    EXECUTE format($policy$
        DROP POLICY IF EXISTS private_wall ON %1$s;
        CREATE POLICY private_wall ON %1$s AS RESTRICTIVE USING (
            %3$s
            OR current_setting('memory.worker', true) = 'on'
            OR current_setting('is_superuser')::bool
            OR session_user = %2$L AND current_setting('memory.curator', true) IS DISTINCT FROM 'on')
    $policy$, relation, memory.owner_of(relation), (
        SELECT string_agg(format($is_seen$(%1$I = '' OR %1$I = current_setting('memory.member', true))$is_seen$,
                                 attname), ' AND ')
        FROM pg_attribute WHERE attrelid = relation AND attname LIKE '%audience'));
END $_$;

CREATE PROCEDURE memory.wall_off_decisions(IN relation regclass)
    LANGUAGE plpgsql
    AS $_$
BEGIN
    EXECUTE format($sql$
        CREATE POLICY on_team_notes ON %s AS RESTRICTIVE USING (
            session_user = %L OR EXISTS (
                SELECT FROM memory.note_versions v
                WHERE (v.tenant, v.id, v.version, v.audience) = (decisions.tenant, decisions.note, decisions.version, '')))
    $sql$, relation, memory.owner_of(relation));
END $_$;

CREATE PROCEDURE memory.wall_off_reviews(IN relation regclass)
    LANGUAGE plpgsql
    AS $_$
BEGIN
    EXECUTE format($sql$
        DROP POLICY IF EXISTS own_reviews ON %1$s;
        DROP POLICY IF EXISTS unclaimed ON %1$s;
        CREATE POLICY own_reviews ON %1$s AS RESTRICTIVE USING (
            session_user IN (%2$L, %3$L) OR member = (SELECT current_setting('memory.member', true)));
        CREATE POLICY unclaimed ON %1$s AS RESTRICTIVE FOR DELETE USING (
            session_user = %2$L OR claimed_at IS NULL)
    $sql$, relation, memory.owner_of(relation), memory.metrics_login_of(relation));
END $_$;

CREATE PROCEDURE memory.wall_off_tenants(IN relation regclass)
    LANGUAGE plpgsql
    AS $_$
BEGIN
    CALL memory.lock_down(relation);
    EXECUTE format($sql$
        DROP POLICY IF EXISTS tenant_wall ON %1$s;
        CREATE POLICY tenant_wall ON %1$s USING (tenant = memory.tenant_of_the_login())
    $sql$, relation);
    -- A read leaves events, so every login may add those.
    IF relation::text NOT LIKE '%\_events' THEN
        EXECUTE format($sql$
            CREATE OR REPLACE TRIGGER read_only_wall BEFORE INSERT OR UPDATE OR DELETE ON %s
            FOR EACH STATEMENT WHEN (right(session_user, 3) = ':ro')
            EXECUTE FUNCTION memory.refuse_write()
        $sql$, relation);
    END IF;
END $_$;

CREATE TABLE memory.notes (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    revision integer NOT NULL,
    content text NOT NULL,
    bytes integer NOT NULL,
    digest bytea NOT NULL,
    project text NOT NULL COLLATE pg_catalog."C",
    scope_source text NOT NULL,
    path text,
    repo text,
    tags text[] NOT NULL,
    visibility text NOT NULL,
    author text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL,
    session_id text NOT NULL COLLATE pg_catalog."C",
    occurred_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone NOT NULL,
    status text NOT NULL,
    superseded_by text COLLATE pg_catalog."C",
    review_reason text,
    change text NOT NULL,
    change_reason text,
    changed_by text NOT NULL COLLATE pg_catalog."C",
    changed_at timestamp with time zone CONSTRAINT notes_valid_from_not_null NOT NULL,
    provenance jsonb,
    project_spelling text,
    origin text COLLATE pg_catalog."C",
    files text[] DEFAULT '{}'::text[] NOT NULL,
    branch text COLLATE pg_catalog."C",
    commit text,
    basis text DEFAULT 'date'::text NOT NULL,
    asserted_at timestamp with time zone CONSTRAINT note_versions_asserted_at_not_null NOT NULL,
    confirmed_by text,
    confirmed_at timestamp with time zone,
    pinned boolean DEFAULT false NOT NULL,
    expires_at timestamp with time zone,
    conflicts_with text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C",
    distinct_from text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C",
    text_version integer DEFAULT 1 NOT NULL,
    triggers jsonb,
    archived boolean DEFAULT false NOT NULL,
    import_session text,
    handoff boolean DEFAULT false NOT NULL,
    run text COLLATE pg_catalog."C",
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT note_versions_version_check CHECK ((version >= 1)),
    CONSTRAINT notes_check CHECK ((audience =
CASE visibility
    WHEN 'private'::text THEN author
    ELSE ''::text
END)),
    CONSTRAINT notes_status_check CHECK ((status = ANY (ARRAY['active'::text, 'superseded'::text, 'forgotten'::text]))),
    CONSTRAINT notes_visibility_check CHECK ((visibility = ANY (ARRAY['team'::text, 'private'::text])))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.notes FORCE ROW LEVEL SECURITY;
COMMENT ON TABLE memory.notes IS 'The latest version of each note. A new note is inserted here, and triggers keep the rest.';

CREATE VIEW memory.active_notes WITH (security_invoker='true') AS
 SELECT tenant,
    id,
    version,
    revision,
    content,
    bytes,
    digest,
    project,
    scope_source,
    path,
    repo,
    tags,
    visibility,
    author,
    source,
    session_id,
    occurred_at,
    created_at,
    status,
    superseded_by,
    review_reason,
    change,
    change_reason,
    changed_by,
    changed_at,
    provenance,
    project_spelling,
    origin,
    files,
    branch,
    commit,
    basis,
    asserted_at,
    confirmed_by,
    confirmed_at,
    pinned,
    expires_at,
    conflicts_with,
    distinct_from,
    text_version,
    triggers,
    archived,
    import_session,
    handoff,
    run,
    audience
   FROM memory.notes
  WHERE ((tenant = memory.this_tenant()) AND (status = 'active'::text) AND ((expires_at IS NULL) OR (expires_at > now())));
COMMENT ON VIEW memory.active_notes IS 'The notes that are neither superseded, forgotten nor expired.';

CREATE TABLE memory.passages (
    tenant text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    model smallint NOT NULL,
    start_byte integer NOT NULL,
    embedding public.halfvec NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.passages FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.past_passages (
    tenant text CONSTRAINT passages_tenant_not_null NOT NULL COLLATE pg_catalog."C",
    note text CONSTRAINT passages_note_not_null NOT NULL COLLATE pg_catalog."C",
    revision integer CONSTRAINT passages_revision_not_null NOT NULL,
    model smallint CONSTRAINT passages_model_not_null NOT NULL,
    start_byte integer CONSTRAINT passages_start_byte_not_null NOT NULL,
    embedding public.halfvec CONSTRAINT passages_embedding_not_null NOT NULL,
    audience text DEFAULT ''::text CONSTRAINT passages_audience_not_null NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.past_passages FORCE ROW LEVEL SECURITY;
COMMENT ON TABLE memory.past_passages IS 'The vectors of earlier texts, for a search with as_of.';

CREATE VIEW memory.all_passages WITH (security_invoker='true') AS
 SELECT passages.tenant,
    passages.note,
    passages.revision,
    passages.model,
    passages.start_byte,
    passages.embedding,
    passages.audience
   FROM memory.passages
UNION ALL
 SELECT past_passages.tenant,
    past_passages.note,
    past_passages.revision,
    past_passages.model,
    past_passages.start_byte,
    past_passages.embedding,
    past_passages.audience
   FROM memory.past_passages;

CREATE TABLE memory.past_postings (
    tenant text CONSTRAINT postings_tenant_not_null NOT NULL COLLATE pg_catalog."C",
    term text CONSTRAINT postings_term_not_null NOT NULL COLLATE pg_catalog."C",
    note text CONSTRAINT postings_note_not_null NOT NULL COLLATE pg_catalog."C",
    revision integer CONSTRAINT postings_revision_not_null NOT NULL,
    frequency integer CONSTRAINT postings_frequency_not_null NOT NULL,
    length integer CONSTRAINT postings_length_not_null NOT NULL,
    audience text DEFAULT ''::text CONSTRAINT postings_audience_not_null NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.past_postings ALTER COLUMN term SET STATISTICS 0;
ALTER TABLE ONLY memory.past_postings FORCE ROW LEVEL SECURITY;
COMMENT ON TABLE memory.past_postings IS 'The postings of earlier texts, for a search with as_of.';

CREATE TABLE memory.postings (
    tenant text NOT NULL COLLATE pg_catalog."C",
    term text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    frequency integer NOT NULL,
    length integer NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.postings FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.all_postings WITH (security_invoker='true') AS
 SELECT postings.tenant,
    postings.term,
    postings.note,
    postings.revision,
    postings.frequency,
    postings.length,
    postings.audience
   FROM memory.postings
UNION ALL
 SELECT past_postings.tenant,
    past_postings.term,
    past_postings.note,
    past_postings.revision,
    past_postings.frequency,
    past_postings.length,
    past_postings.audience
   FROM memory.past_postings;

CREATE TABLE memory.anchors (
    tenant text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.anchors FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.audit_events (
    tenant text NOT NULL COLLATE pg_catalog."C",
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    request_id text NOT NULL COLLATE pg_catalog."C",
    member text NOT NULL,
    door text NOT NULL,
    address text NOT NULL,
    tool text NOT NULL,
    arguments_hash text NOT NULL,
    affected text[] NOT NULL,
    duration_ms double precision NOT NULL,
    status text NOT NULL,
    key_id text
);
ALTER TABLE ONLY memory.audit_events FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.audit WITH (security_barrier='true') AS
 SELECT tenant,
    request_id,
    member,
    door,
    address,
    tool,
    arguments_hash,
    affected,
    duration_ms,
    status,
    key_id
   FROM memory.audit_events
  WHERE ((tenant = ( SELECT tenants.name
           FROM memory.tenants
          WHERE (tenants.login = (regexp_replace((SESSION_USER)::text, ':ro$'::text, ''::text))::name))) OR (SESSION_USER = 'mcp_postgres__owner'::name))
  WITH CASCADED CHECK OPTION;

CREATE TABLE memory.backlog (
    tenant text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.backlog FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.bullets (
    tenant text NOT NULL COLLATE pg_catalog."C",
    decision text NOT NULL COLLATE pg_catalog."C",
    run text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    folder text,
    owner bigint,
    base_branch text,
    is_erased boolean DEFAULT false NOT NULL,
    location jsonb
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.bullets FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.call_totals (
    tenant text NOT NULL COLLATE pg_catalog."C",
    key_id text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    bucket integer NOT NULL,
    calls bigint NOT NULL,
    duration_ms double precision NOT NULL,
    last_at timestamp with time zone NOT NULL
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.call_totals FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.checks (
    tenant text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    asserted_at timestamp with time zone NOT NULL,
    earlier_head text,
    is_due boolean DEFAULT true NOT NULL,
    waits_since timestamp with time zone,
    anchoring jsonb,
    anchors jsonb,
    stale jsonb,
    is_merged boolean DEFAULT false NOT NULL,
    set_aside jsonb,
    drift jsonb,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.checks FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.concern_ranks AS
 SELECT column1 AS concern,
    column2 AS rank,
    column3 AS is_a_doubt
   FROM (VALUES ('exposed'::text,0,false), ('conflict'::text,1,true), ('wrong'::text,2,true), ('proposal'::text,3,false), ('overruled'::text,4,false), ('stale'::text,5,true), ('ignored'::text,6,true), ('scope'::text,7,false)) "*VALUES*";

CREATE VIEW memory.conflicts WITH (security_invoker='true') AS
 SELECT a.id AS note,
    b.id AS other,
    a.conflicts_with
   FROM memory.active_notes a,
    LATERAL unnest(a.conflicts_with) named(id),
    LATERAL ( SELECT active_notes.id,
            active_notes.conflicts_with,
            active_notes.distinct_from
           FROM memory.active_notes
          WHERE (active_notes.id = named.id)
         OFFSET 0) b
  WHERE ((a.conflicts_with <> '{}'::text[]) AND (a.id <> ALL (b.distinct_from)) AND (NOT ((a.id > b.id) AND (a.id = ANY (b.conflicts_with)))));
COMMENT ON VIEW memory.conflicts IS 'Each open conflict once, under the note that names the other.';

CREATE TABLE memory.effects (
    tenant text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    day date NOT NULL,
    told integer DEFAULT 0 NOT NULL,
    fired integer DEFAULT 0 NOT NULL,
    heeded integer DEFAULT 0 NOT NULL,
    fixed integer DEFAULT 0 NOT NULL,
    ignored integer DEFAULT 0 NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.effects FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.note_versions (
    tenant text CONSTRAINT notes_tenant_not_null NOT NULL COLLATE pg_catalog."C",
    id text CONSTRAINT notes_id_not_null NOT NULL COLLATE pg_catalog."C",
    version integer CONSTRAINT notes_version_not_null NOT NULL,
    revision integer CONSTRAINT notes_revision_not_null NOT NULL,
    content text CONSTRAINT notes_content_not_null NOT NULL,
    bytes integer CONSTRAINT notes_bytes_not_null NOT NULL,
    digest bytea CONSTRAINT notes_digest_not_null NOT NULL,
    project text CONSTRAINT notes_project_not_null NOT NULL COLLATE pg_catalog."C",
    scope_source text CONSTRAINT notes_scope_source_not_null NOT NULL,
    path text,
    repo text,
    tags text[] CONSTRAINT notes_tags_not_null NOT NULL,
    visibility text CONSTRAINT notes_visibility_not_null NOT NULL,
    author text CONSTRAINT notes_author_not_null NOT NULL COLLATE pg_catalog."C",
    source text CONSTRAINT notes_source_not_null NOT NULL,
    session_id text CONSTRAINT notes_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    occurred_at timestamp with time zone CONSTRAINT notes_occurred_at_not_null NOT NULL,
    created_at timestamp with time zone CONSTRAINT notes_created_at_not_null NOT NULL,
    status text CONSTRAINT notes_status_not_null NOT NULL,
    superseded_by text COLLATE pg_catalog."C",
    review_reason text,
    change text CONSTRAINT notes_change_not_null NOT NULL,
    change_reason text,
    changed_by text CONSTRAINT notes_changed_by_not_null NOT NULL COLLATE pg_catalog."C",
    changed_at timestamp with time zone CONSTRAINT notes_valid_from_not_null NOT NULL,
    provenance jsonb,
    project_spelling text,
    origin text COLLATE pg_catalog."C",
    files text[] DEFAULT '{}'::text[] CONSTRAINT notes_files_not_null NOT NULL,
    branch text COLLATE pg_catalog."C",
    commit text,
    basis text DEFAULT 'date'::text CONSTRAINT notes_basis_not_null NOT NULL,
    asserted_at timestamp with time zone NOT NULL,
    confirmed_by text,
    confirmed_at timestamp with time zone,
    pinned boolean DEFAULT false CONSTRAINT notes_pinned_not_null NOT NULL,
    expires_at timestamp with time zone,
    conflicts_with text[] DEFAULT '{}'::text[] CONSTRAINT notes_conflicts_with_not_null NOT NULL COLLATE pg_catalog."C",
    distinct_from text[] DEFAULT '{}'::text[] CONSTRAINT notes_distinct_from_not_null NOT NULL COLLATE pg_catalog."C",
    text_version integer DEFAULT 1 CONSTRAINT notes_text_version_not_null NOT NULL,
    triggers jsonb,
    archived boolean DEFAULT false CONSTRAINT notes_archived_not_null NOT NULL,
    import_session text,
    handoff boolean DEFAULT false CONSTRAINT notes_handoff_not_null NOT NULL,
    run text COLLATE pg_catalog."C",
    audience text DEFAULT ''::text CONSTRAINT notes_audience_not_null NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT note_versions_check CHECK (((audience = author) OR ((audience = ''::text) AND (visibility = 'team'::text)))),
    CONSTRAINT note_versions_version_check CHECK ((version >= 1)),
    CONSTRAINT notes_status_check CHECK ((status = ANY (ARRAY['active'::text, 'superseded'::text, 'forgotten'::text]))),
    CONSTRAINT notes_visibility_check CHECK ((visibility = ANY (ARRAY['team'::text, 'private'::text])))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.note_versions FORCE ROW LEVEL SECURITY;
COMMENT ON TABLE memory.note_versions IS 'Every version of every note. A tenant can add one, and can change or delete none.';

CREATE VIEW memory.exposures WITH (security_invoker='true') AS
 SELECT p.superseded_by AS note,
    p.id AS predecessor,
    p.author
   FROM (memory.notes p
     JOIN memory.notes s ON (((s.tenant = p.tenant) AND (s.id = p.superseded_by) AND (s.author = p.author) AND (s.audience = ''::text))))
  WHERE ((p.tenant = memory.this_tenant()) AND (p.superseded_by IS NOT NULL) AND (p.audience <> ''::text) AND (NOT (EXISTS ( SELECT
           FROM memory.note_versions v
          WHERE (((v.tenant = memory.this_tenant()) AND (v.id = p.id) AND (v.superseded_by = p.superseded_by)) AND (v.change_reason = 'its successor was shared with the team on purpose'::text))))));
COMMENT ON VIEW memory.exposures IS 'Team notes that supersede a private one, though their author has not said that the team may read them.';

CREATE TABLE memory.ratings (
    tenant text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    member text NOT NULL COLLATE pg_catalog."C",
    rating text NOT NULL COLLATE pg_catalog."C",
    reason text,
    text_version integer DEFAULT 0 NOT NULL,
    is_reason_private boolean DEFAULT false NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.ratings FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.ignored_notes WITH (security_invoker='true') AS
 SELECT e.note
   FROM (( SELECT effects.note,
            effects.version,
            sum(effects.fired) AS fired,
            sum((effects.heeded + effects.fixed)) AS helped,
            sum(effects.ignored) AS ignored
           FROM memory.effects
          WHERE (effects.tenant = memory.this_tenant())
          GROUP BY effects.note, effects.version) e
     JOIN memory.notes n ON (((n.tenant = memory.this_tenant()) AND (n.id = e.note) AND (n.version = e.version))))
  WHERE ((e.ignored >= GREATEST((5)::bigint, (10 * e.helped))) OR ((e.fired >= 30) AND (e.helped = 0) AND (n.confirmed_at IS NULL) AND (NOT (EXISTS ( SELECT
           FROM memory.ratings r
          WHERE ((r.tenant = memory.this_tenant()) AND (r.note = n.id) AND (r.rating = 'helpful'::text)))))));
COMMENT ON VIEW memory.ignored_notes IS 'The notes whose present version is often told to no effect.';

CREATE VIEW memory.objections WITH (security_invoker='true') AS
 SELECT r.note,
    r.reason
   FROM (memory.ratings r
     JOIN memory.notes n ON (((n.tenant = r.tenant) AND (n.id = r.note) AND (n.text_version = r.text_version))))
  WHERE ((r.tenant = memory.this_tenant()) AND (r.rating = 'wrong'::text));
COMMENT ON VIEW memory.objections IS 'The ratings that call the present text of a note wrong.';

CREATE VIEW memory.overruled_notes WITH (security_invoker='true') AS
 SELECT tenant,
    id,
    version,
    revision,
    content,
    bytes,
    digest,
    project,
    scope_source,
    path,
    repo,
    tags,
    visibility,
    author,
    source,
    session_id,
    occurred_at,
    created_at,
    status,
    superseded_by,
    review_reason,
    change,
    change_reason,
    changed_by,
    changed_at,
    provenance,
    project_spelling,
    origin,
    files,
    branch,
    commit,
    basis,
    asserted_at,
    confirmed_by,
    confirmed_at,
    pinned,
    expires_at,
    conflicts_with,
    distinct_from,
    text_version,
    triggers,
    archived,
    import_session,
    handoff,
    run,
    audience
   FROM memory.notes
  WHERE ((tenant = memory.this_tenant()) AND (status = 'superseded'::text) AND (superseded_by >= 'd'::text) AND (superseded_by < 'e'::text));
COMMENT ON VIEW memory.overruled_notes IS 'The notes that a section of the documentation has superseded.';

CREATE VIEW memory.stale_checks WITH (security_invoker='true') AS
 SELECT note
   FROM memory.checks
  WHERE ((tenant = memory.this_tenant()) AND (stale IS NOT NULL));

CREATE VIEW memory.concerns WITH (security_invoker='true') AS
 SELECT exposures.note,
    'exposed'::text AS concern,
    false AS is_second_note
   FROM memory.exposures
UNION ALL
 SELECT conflicts.note,
    'conflict'::text AS concern,
    false AS is_second_note
   FROM memory.conflicts
UNION ALL
 SELECT conflicts.other AS note,
    'conflict'::text AS concern,
    true AS is_second_note
   FROM memory.conflicts
UNION ALL
 SELECT active_notes.id AS note,
    'wrong'::text AS concern,
    false AS is_second_note
   FROM (memory.objections
     JOIN memory.active_notes ON ((active_notes.id = objections.note)))
UNION ALL
 SELECT overruled_notes.id AS note,
    'overruled'::text AS concern,
    false AS is_second_note
   FROM memory.overruled_notes
  WHERE (overruled_notes.review_reason IS NOT NULL)
UNION ALL
 SELECT active_notes.id AS note,
    'stale'::text AS concern,
    false AS is_second_note
   FROM (memory.stale_checks
     JOIN memory.active_notes ON ((active_notes.id = stale_checks.note)))
  WHERE (NOT active_notes.archived)
UNION ALL
 SELECT active_notes.id AS note,
    'ignored'::text AS concern,
    false AS is_second_note
   FROM (memory.ignored_notes
     JOIN memory.active_notes ON ((active_notes.id = ignored_notes.note)))
UNION ALL
 SELECT active_notes.id AS note,
    'scope'::text AS concern,
    false AS is_second_note
   FROM memory.active_notes
  WHERE (active_notes.review_reason IS NOT NULL);
COMMENT ON VIEW memory.concerns IS 'Why each note needs review. Every list and count of that comes from here.';

CREATE TABLE memory.decisions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    run text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL,
    note text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    judge text NOT NULL,
    verdict text,
    evidence jsonb NOT NULL,
    section jsonb,
    state text NOT NULL,
    action text,
    decided_by text,
    decided_at timestamp with time zone,
    is_reviewed boolean NOT NULL,
    promotion jsonb,
    CONSTRAINT decisions_state_check CHECK ((state = ANY (ARRAY['proposed'::text, 'applying'::text, 'applied'::text, 'rejected'::text, 'undoing'::text, 'undone'::text])))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.decisions FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.documents (
    tenant text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    stamp text NOT NULL,
    digest text NOT NULL
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.documents FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.fingerprints (
    tenant text NOT NULL COLLATE pg_catalog."C",
    model smallint NOT NULL,
    fingerprint real[] NOT NULL
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.fingerprints FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.gates (
    tenant text NOT NULL COLLATE pg_catalog."C",
    judge text NOT NULL COLLATE pg_catalog."C",
    measured_at timestamp with time zone NOT NULL,
    agreed integer NOT NULL,
    cases integer NOT NULL,
    verdicts jsonb NOT NULL
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.gates FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.jobs (
    tenant text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    state text DEFAULT 'queued'::text NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    lease text,
    attempts integer DEFAULT 0 NOT NULL,
    needs_rerun boolean DEFAULT false NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT jobs_check CHECK (((state = 'running'::text) = (lease IS NOT NULL))),
    CONSTRAINT jobs_state_check CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'failed'::text])))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.jobs FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.links (
    tenant text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL COLLATE pg_catalog."C",
    relation text NOT NULL COLLATE pg_catalog."C",
    target text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    note text COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.links FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.migrations (
    version integer NOT NULL,
    checksum text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE ONLY memory.migrations FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.models (
    id smallint NOT NULL,
    identity text NOT NULL,
    dimension integer NOT NULL,
    is_current boolean NOT NULL
);
ALTER TABLE ONLY memory.models FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.people (
    tenant text NOT NULL COLLATE pg_catalog."C",
    member text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.people FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.reversals (
    tenant text CONSTRAINT twins_tenant_not_null NOT NULL COLLATE pg_catalog."C",
    note text CONSTRAINT twins_note_not_null NOT NULL COLLATE pg_catalog."C",
    newer text CONSTRAINT twins_newer_not_null NOT NULL COLLATE pg_catalog."C",
    audience text DEFAULT ''::text CONSTRAINT twins_audience_not_null NOT NULL COLLATE pg_catalog."C",
    newer_audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.reversals FORCE ROW LEVEL SECURITY;
COMMENT ON TABLE memory.reversals IS 'Pairs of notes of which the newer seems to reverse the other.';

CREATE VIEW memory.notes_with_signals WITH (security_invoker='true') AS
 SELECT tenant,
    id,
    version,
    revision,
    content,
    bytes,
    digest,
    project,
    scope_source,
    path,
    repo,
    tags,
    visibility,
    author,
    source,
    session_id,
    occurred_at,
    created_at,
    status,
    superseded_by,
    review_reason,
    change,
    change_reason,
    changed_by,
    changed_at,
    provenance,
    project_spelling,
    origin,
    files,
    branch,
    commit,
    basis,
    asserted_at,
    confirmed_by,
    confirmed_at,
    pinned,
    expires_at,
    conflicts_with,
    distinct_from,
    text_version,
    triggers,
    archived,
    import_session,
    handoff,
    run,
    audience,
    jsonb_strip_nulls((jsonb_build_object('checks', ( SELECT jsonb_agg(jsonb_build_object('anchoring', c.anchoring, 'anchors', c.anchors, 'stale', c.stale, 'drift', c.drift, 'is_merged', c.is_merged) ORDER BY c.source) AS jsonb_agg
           FROM memory.checks c
          WHERE ((c.tenant = memory.this_tenant()) AND (c.note = n.id))), 'author_name', ( SELECT p.name
           FROM memory.people p
          WHERE (((p.tenant = memory.this_tenant()) AND (p.member = n.author)) AND (n.author ^@ 'oidc:'::text))), 'conflicts', ( SELECT jsonb_agg(c.id ORDER BY c.id) AS jsonb_agg
           FROM ( SELECT conflicts.other
                   FROM memory.conflicts
                  WHERE (conflicts.note = n.id)
                UNION
                 SELECT conflicts.note
                   FROM memory.conflicts
                  WHERE ((n.id = ANY (conflicts.conflicts_with)) AND (conflicts.other = n.id))) c(id)), 'exposes', ( SELECT min(exposures.predecessor) AS min
           FROM memory.exposures
          WHERE (exposures.note = n.id)), 'is_ignored', (EXISTS ( SELECT
           FROM memory.ignored_notes
          WHERE (ignored_notes.note = n.id)
         OFFSET 0)), 'effects', ( SELECT jsonb_build_object('told', sum(e.told), 'heeded', sum(e.heeded), 'fixed', sum(e.fixed), 'ignored', sum(e.ignored)) AS jsonb_build_object
           FROM memory.effects e
          WHERE ((e.tenant = memory.this_tenant()) AND (e.note = n.id))
         HAVING (count(*) > 0)), 'newer', ( SELECT jsonb_agg(l.id) AS jsonb_agg
           FROM ( SELECT l_1.id
                   FROM (memory.reversals r
                     JOIN memory.active_notes l_1 ON ((l_1.id = r.newer)))
                  WHERE (((r.tenant = memory.this_tenant()) AND (r.note = n.id)) AND (n.status = 'active'::text) AND (NOT n.archived) AND (NOT l_1.archived) AND (l_1.project = n.project) AND (n.id <> ALL (l_1.distinct_from)) AND (l_1.id <> ALL (n.distinct_from)))
                  ORDER BY l_1.occurred_at DESC
                 LIMIT 5) l)) || ( SELECT jsonb_build_object('objection', max(r.reason) FILTER (WHERE (r.rating = 'wrong'::text)), 'ratings', jsonb_build_object('helpful', NULLIF(count(*) FILTER (WHERE (r.rating = 'helpful'::text)), 0), 'irrelevant', NULLIF(count(*) FILTER (WHERE (r.rating = 'irrelevant'::text)), 0), 'wrong', NULLIF(count(*) FILTER (WHERE (r.rating = 'wrong'::text)), 0))) AS jsonb_build_object
           FROM memory.ratings r
          WHERE ((r.tenant = memory.this_tenant()) AND (r.note = n.id) AND (r.text_version = n.text_version))))) AS signals
   FROM memory.notes n
  WHERE (tenant = memory.this_tenant());
COMMENT ON VIEW memory.notes_with_signals IS 'Each note, with what its code, other notes and its readers say of it.';

CREATE TABLE memory.other_origins (
    tenant text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.other_origins FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.summaries (
    tenant text NOT NULL COLLATE pg_catalog."C",
    author text NOT NULL COLLATE pg_catalog."C",
    session_id text NOT NULL COLLATE pg_catalog."C",
    visibility text NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    title text NOT NULL,
    text text NOT NULL,
    category text NOT NULL,
    model text,
    projects text[] NOT NULL,
    authors text[] NOT NULL,
    notes text[] NOT NULL,
    terms text[] NOT NULL,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone NOT NULL,
    project_keys text[] DEFAULT '{}'::text[] NOT NULL,
    expires_at timestamp with time zone,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT summaries_check CHECK ((audience =
CASE visibility
    WHEN 'private'::text THEN author
    ELSE ''::text
END))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.summaries FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.private_reads WITH (security_barrier='true') AS
 SELECT tenant,
    at
   FROM memory.audit_events a
  WHERE ((tenant = ( SELECT tenants.name
           FROM memory.tenants
          WHERE (tenants.login = (regexp_replace((SESSION_USER)::text, ':ro$'::text, ''::text))::name))) AND (member = current_setting('memory.member'::text, true)) AND (NOT (tool ^@ 'recall_for_'::text)) AND (EXISTS ( SELECT
           FROM unnest(a.affected) shown(id)
          WHERE
                CASE
                    WHEN (shown.id ^@ 's'::text) THEN (EXISTS ( SELECT
                       FROM memory.summaries s
                      WHERE ((s.tenant = a.tenant) AND (s.author = a.member) AND (s.visibility = 'private'::text) AND (s.id = shown.id))))
                    ELSE (EXISTS ( SELECT
                       FROM memory.note_versions n
                      WHERE (((n.tenant = a.tenant) AND (n.id = shown.id) AND (n.audience = a.member)) AND (NOT ((a.tool = 'add_memory'::text) AND ('captured'::text = ANY (n.tags)))))))
                END)));
COMMENT ON VIEW memory.private_reads IS 'When the calls of the member gave or saved something private.';

CREATE TABLE memory.tallies (
    tenant text NOT NULL COLLATE pg_catalog."C",
    project text NOT NULL COLLATE pg_catalog."C",
    audience text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    archived boolean NOT NULL,
    notes bigint NOT NULL
);
ALTER TABLE ONLY memory.tallies FORCE ROW LEVEL SECURITY;
COMMENT ON TABLE memory.tallies IS 'Counts of notes. A count is the sum of the rows that agree in all other columns.';

CREATE VIEW memory.projects WITH (security_invoker='true') AS
 SELECT project AS key,
    (sum(notes))::bigint AS count
   FROM ( SELECT tallies.project,
            tallies.notes
           FROM memory.tallies
          WHERE ((tallies.tenant = memory.this_tenant()) AND (tallies.status = 'active'::text))
        UNION ALL
         SELECT notes.project,
            '-1'::integer
           FROM memory.notes
          WHERE ((notes.tenant = memory.this_tenant()) AND (notes.status = 'active'::text) AND (notes.expires_at <= now()))) t
  GROUP BY project
 HAVING (sum(notes) > (0)::numeric);
COMMENT ON VIEW memory.projects IS 'The projects that have active notes, with their number.';

CREATE TABLE memory.recall_events (
    tenant text NOT NULL COLLATE pg_catalog."C",
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    request_id text NOT NULL COLLATE pg_catalog."C",
    member text NOT NULL,
    recalled text[] NOT NULL,
    shown text[] NOT NULL,
    missed boolean DEFAULT false NOT NULL,
    query text
);
ALTER TABLE ONLY memory.recall_events FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.recalls WITH (security_barrier='true') AS
 SELECT tenant,
    at,
    request_id,
    member,
    recalled,
    shown,
    missed,
    query
   FROM memory.recall_events
  WHERE ((tenant = ( SELECT tenants.name
           FROM memory.tenants
          WHERE (tenants.login = (regexp_replace((SESSION_USER)::text, ':ro$'::text, ''::text))::name))) AND (member = current_setting('memory.member'::text, true)))
  WITH CASCADED CHECK OPTION;

CREATE VIEW memory.review_queue WITH (security_invoker='true') AS
 WITH ranked AS (
         SELECT concerns.concern,
            concerns.note,
            concerns.is_second_note,
            concern_ranks_1.rank,
            concern_ranks_1.is_a_doubt
           FROM (memory.concerns
             JOIN memory.concern_ranks concern_ranks_1 USING (concern))
        ), items AS (
         SELECT ranked.rank,
            ranked.note AS item,
            ranked.note,
            ranked.is_second_note
           FROM ranked
        UNION ALL
         SELECT ( SELECT concern_ranks_1.rank
                   FROM memory.concern_ranks concern_ranks_1
                  WHERE (concern_ranks_1.concern = 'proposal'::text)) AS rank,
            d.id,
            d.note,
            false
           FROM ((memory.decisions d
             JOIN memory.active_notes n_1 ON ((n_1.id = d.note)))
             JOIN memory.note_versions judged ON (((judged.tenant = d.tenant) AND (judged.id = d.note) AND (judged.version = d.version))))
          WHERE ((d.tenant = memory.this_tenant()) AND (d.state = 'proposed'::text) AND (judged.content = n_1.content) AND (NOT (d.note IN ( SELECT ranked.note
                   FROM ranked
                  WHERE ranked.is_a_doubt))))
        ), weightiest AS (
         SELECT DISTINCT ON (items.note) items.rank,
            items.item,
            items.note,
            items.is_second_note
           FROM items
          ORDER BY items.note, items.rank, items.is_second_note
        )
 SELECT weightiest.rank,
    concern_ranks.concern,
    weightiest.item,
    weightiest.note,
    n.version,
    n.project
   FROM ((weightiest
     JOIN memory.concern_ranks USING (rank))
     JOIN memory.notes n ON (((n.tenant = memory.this_tenant()) AND (n.id = weightiest.note))))
  WHERE (NOT weightiest.is_second_note);
COMMENT ON VIEW memory.review_queue IS 'What a person works through: each note under its weightiest concern or its proposal, and a conflict once.';

CREATE TABLE memory.reviews (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    member text NOT NULL COLLATE pg_catalog."C",
    decision text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL,
    verdict text,
    wording text,
    destination text,
    requested_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    state text DEFAULT 'queued'::text NOT NULL,
    claimed_at timestamp with time zone,
    outcome text,
    by_agent boolean DEFAULT false NOT NULL,
    CONSTRAINT reviews_action_check CHECK ((action = ANY (ARRAY['accept'::text, 'reject'::text, 'undo'::text]))),
    CONSTRAINT reviews_state_check CHECK ((state = ANY (ARRAY['queued'::text, 'done'::text, 'failed'::text])))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.reviews FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.routes (
    tenant text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    pattern text NOT NULL,
    project text NOT NULL,
    CONSTRAINT routes_kind_check CHECK ((kind = ANY (ARRAY['path'::text, 'remote'::text])))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.routes FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.section_backlog (
    tenant text CONSTRAINT backlog_tenant_not_null NOT NULL COLLATE pg_catalog."C",
    note text CONSTRAINT backlog_note_not_null NOT NULL COLLATE pg_catalog."C",
    revision integer CONSTRAINT backlog_revision_not_null NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.section_backlog FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.section_passages (
    tenant text CONSTRAINT passages_tenant_not_null NOT NULL COLLATE pg_catalog."C",
    note text CONSTRAINT passages_note_not_null NOT NULL COLLATE pg_catalog."C",
    revision integer CONSTRAINT passages_revision_not_null NOT NULL,
    model smallint CONSTRAINT passages_model_not_null NOT NULL,
    start_byte integer CONSTRAINT passages_start_byte_not_null NOT NULL,
    embedding public.halfvec CONSTRAINT passages_embedding_not_null NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.section_passages FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.section_postings (
    tenant text CONSTRAINT postings_tenant_not_null NOT NULL COLLATE pg_catalog."C",
    term text CONSTRAINT postings_term_not_null NOT NULL COLLATE pg_catalog."C",
    note text CONSTRAINT postings_note_not_null NOT NULL COLLATE pg_catalog."C",
    revision integer CONSTRAINT postings_revision_not_null NOT NULL,
    frequency integer CONSTRAINT postings_frequency_not_null NOT NULL,
    length integer CONSTRAINT postings_length_not_null NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.section_postings FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.sections (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    place integer NOT NULL,
    project text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    trail text[] NOT NULL,
    start_line integer NOT NULL,
    content text NOT NULL,
    bytes integer NOT NULL,
    digest text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT sections_kind_check CHECK ((kind = ANY (ARRAY['guide'::text, 'code'::text])))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.sections FORCE ROW LEVEL SECURITY;

CREATE TABLE memory.sessions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    author text NOT NULL COLLATE pg_catalog."C",
    session_id text NOT NULL COLLATE pg_catalog."C",
    visibility text NOT NULL,
    written_at timestamp with time zone CONSTRAINT sessions_due_at_not_null NOT NULL,
    is_open boolean DEFAULT false NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT sessions_check CHECK ((audience =
CASE visibility
    WHEN 'private'::text THEN author
    ELSE ''::text
END))
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.sessions FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.session_states WITH (security_invoker='true') AS
 SELECT s.author,
    s.session_id,
        CASE
            WHEN s.is_open THEN 'open'::text
            ELSE j.state
        END AS state
   FROM (memory.sessions s
     LEFT JOIN memory.jobs j ON (((j.tenant = memory.this_tenant()) AND (j.kind = 'summary'::text) AND (j.subject = (jsonb_build_array(s.author, s.session_id, s.visibility))::text))))
  WHERE (s.tenant = memory.this_tenant());
COMMENT ON VIEW memory.session_states IS 'Each part of a session is open, or has the state of its job, or none once it is summarised.';

CREATE TABLE memory.sources (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    folder text NOT NULL,
    owner bigint NOT NULL,
    project text NOT NULL COLLATE pg_catalog."C",
    fetches boolean NOT NULL,
    base_branch text,
    synced_at timestamp with time zone,
    checked_project text COLLATE pg_catalog."C",
    checked_commit text,
    has_rules boolean DEFAULT false NOT NULL
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.sources FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.team_effects WITH (security_invoker='true') AS
 SELECT e.note,
    COALESCE(n.project_spelling, n.project) AS project,
    e.day,
    e.told,
    e.heeded,
    e.fixed,
    e.ignored
   FROM (memory.effects e
     JOIN memory.notes n ON (((n.tenant = e.tenant) AND (n.id = e.note) AND (n.audience = ''::text))))
  WHERE ((e.tenant = memory.this_tenant()) AND (e.audience = ''::text));
COMMENT ON VIEW memory.team_effects IS 'The counts of team notes, without those of their private days.';

CREATE TABLE memory.told_events (
    tenant text NOT NULL COLLATE pg_catalog."C",
    member text NOT NULL COLLATE pg_catalog."C",
    session_id text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    hook text NOT NULL,
    at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY memory.told_events FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.tellings WITH (security_barrier='true') AS
 SELECT tenant,
    member,
    session_id,
    note,
    reason,
    outcome,
    version,
    hook,
    at
   FROM memory.told_events
  WHERE ((tenant = ( SELECT tenants.name
           FROM memory.tenants
          WHERE (tenants.login = (regexp_replace((SESSION_USER)::text, ':ro$'::text, ''::text))::name))) AND (member = current_setting('memory.member'::text, true)))
  WITH CASCADED CHECK OPTION;

CREATE TABLE memory.uses (
    tenant text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C",
    member text NOT NULL COLLATE pg_catalog."C",
    day date DEFAULT ((now() AT TIME ZONE 'UTC'::text))::date NOT NULL,
    audience text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
PARTITION BY LIST (tenant);
ALTER TABLE ONLY memory.uses FORCE ROW LEVEL SECURITY;

CREATE VIEW memory.versions_with_signals WITH (security_invoker='true') AS
 SELECT tenant,
    id,
    version,
    revision,
    content,
    bytes,
    digest,
    project,
    scope_source,
    path,
    repo,
    tags,
    visibility,
    author,
    source,
    session_id,
    occurred_at,
    created_at,
    status,
    superseded_by,
    review_reason,
    change,
    change_reason,
    changed_by,
    changed_at,
    provenance,
    project_spelling,
    origin,
    files,
    branch,
    commit,
    basis,
    asserted_at,
    confirmed_by,
    confirmed_at,
    pinned,
    expires_at,
    conflicts_with,
    distinct_from,
    text_version,
    triggers,
    archived,
    import_session,
    handoff,
    run,
    audience,
    ( SELECT n.signals
           FROM memory.notes_with_signals n
          WHERE ((n.id = v.id) AND (n.version = v.version))) AS signals
   FROM memory.note_versions v
  WHERE (tenant = memory.this_tenant());
ALTER TABLE ONLY memory.anchors
    ADD CONSTRAINT anchors_pkey PRIMARY KEY (tenant, path, note, source);
ALTER TABLE ONLY memory.audit_events
    ADD CONSTRAINT audit_events_pkey PRIMARY KEY (tenant, at, request_id);
ALTER TABLE ONLY memory.backlog
    ADD CONSTRAINT backlog_pkey PRIMARY KEY (tenant, note, revision);
ALTER TABLE ONLY memory.bullets
    ADD CONSTRAINT bullets_pkey PRIMARY KEY (tenant, decision);
ALTER TABLE ONLY memory.call_totals
    ADD CONSTRAINT call_totals_pkey PRIMARY KEY (tenant, key_id, tool, status, bucket);
ALTER TABLE ONLY memory.checks
    ADD CONSTRAINT checks_pkey PRIMARY KEY (tenant, note, source);
ALTER TABLE ONLY memory.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY memory.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (tenant, path, source);
ALTER TABLE ONLY memory.effects
    ADD CONSTRAINT effects_pkey PRIMARY KEY (tenant, note, version, day);
ALTER TABLE ONLY memory.fingerprints
    ADD CONSTRAINT fingerprints_pkey PRIMARY KEY (tenant, model);
ALTER TABLE ONLY memory.gates
    ADD CONSTRAINT gates_pkey PRIMARY KEY (tenant, judge);
ALTER TABLE ONLY memory.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (tenant, kind, subject);
ALTER TABLE ONLY memory.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (tenant, origin, relation, target, version);
ALTER TABLE ONLY memory.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY memory.models
    ADD CONSTRAINT models_identity_key UNIQUE (identity);
ALTER TABLE ONLY memory.models
    ADD CONSTRAINT models_pkey PRIMARY KEY (id);
ALTER TABLE ONLY memory.note_versions
    ADD CONSTRAINT note_versions_pkey PRIMARY KEY (tenant, id, version);
ALTER TABLE ONLY memory.note_versions
    ADD CONSTRAINT note_versions_tenant_id_version_audience_key UNIQUE (tenant, id, version, audience);
ALTER TABLE ONLY memory.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY memory.notes
    ADD CONSTRAINT notes_tenant_id_audience_key UNIQUE (tenant, id, audience);
ALTER TABLE ONLY memory.other_origins
    ADD CONSTRAINT other_origins_pkey PRIMARY KEY (tenant, origin, note);
ALTER TABLE ONLY memory.passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (tenant, note, revision, model, start_byte);
ALTER TABLE ONLY memory.past_passages
    ADD CONSTRAINT past_passages_pkey PRIMARY KEY (tenant, note, revision, model, start_byte);
ALTER TABLE ONLY memory.past_postings
    ADD CONSTRAINT past_postings_pkey PRIMARY KEY (tenant, term, note, revision);
ALTER TABLE ONLY memory.people
    ADD CONSTRAINT people_pkey PRIMARY KEY (tenant, member);
ALTER TABLE ONLY memory.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (tenant, term, note, revision) INCLUDE (frequency, length, audience);
ALTER TABLE ONLY memory.ratings
    ADD CONSTRAINT ratings_pkey PRIMARY KEY (tenant, note, member);
ALTER TABLE ONLY memory.recall_events
    ADD CONSTRAINT recall_events_pkey PRIMARY KEY (tenant, at, request_id);
ALTER TABLE ONLY memory.reversals
    ADD CONSTRAINT reversals_pkey PRIMARY KEY (tenant, note, newer);
ALTER TABLE ONLY memory.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY memory.routes
    ADD CONSTRAINT routes_pkey PRIMARY KEY (tenant, kind, pattern);
ALTER TABLE ONLY memory.section_backlog
    ADD CONSTRAINT section_backlog_pkey PRIMARY KEY (tenant, note, revision);
ALTER TABLE ONLY memory.section_passages
    ADD CONSTRAINT section_passages_pkey PRIMARY KEY (tenant, note, revision, model, start_byte);
ALTER TABLE ONLY memory.section_postings
    ADD CONSTRAINT section_postings_pkey PRIMARY KEY (tenant, term, note, revision) INCLUDE (frequency, length, audience);
ALTER TABLE ONLY memory.sections
    ADD CONSTRAINT sections_pkey PRIMARY KEY (tenant, id) INCLUDE (revision, source, path, project, kind, bytes);
ALTER TABLE ONLY memory.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (tenant, author, session_id, visibility);
ALTER TABLE ONLY memory.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (tenant, name);
ALTER TABLE ONLY memory.summaries
    ADD CONSTRAINT summaries_pkey PRIMARY KEY (tenant, author, session_id, visibility);
ALTER TABLE ONLY memory.tenants
    ADD CONSTRAINT tenants_login_key UNIQUE (login);
ALTER TABLE ONLY memory.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (name);
ALTER TABLE ONLY memory.told_events
    ADD CONSTRAINT told_events_pkey PRIMARY KEY (tenant, member, session_id, note, reason, outcome);
ALTER TABLE ONLY memory.uses
    ADD CONSTRAINT uses_pkey PRIMARY KEY (tenant, note, member, day);

CREATE INDEX anchors_by_note ON ONLY memory.anchors USING btree (note);

CREATE INDEX checks_due ON ONLY memory.checks USING btree (source, asserted_at) WHERE is_due;

CREATE INDEX checks_stale ON ONLY memory.checks USING btree (note) WHERE (stale IS NOT NULL);

CREATE INDEX checks_waiting ON ONLY memory.checks USING btree (source, waits_since) WHERE (waits_since IS NOT NULL);

CREATE INDEX decisions_by_note ON ONLY memory.decisions USING btree (note);

CREATE UNIQUE INDEX decisions_one_proposal ON ONLY memory.decisions USING btree (note, tenant) WHERE (state = 'proposed'::text);

CREATE INDEX jobs_by_due_time ON ONLY memory.jobs USING btree (kind, due_at) WHERE (state <> 'failed'::text);

CREATE INDEX links_by_note ON ONLY memory.links USING btree (note) WHERE (note IS NOT NULL);

CREATE INDEX links_by_target ON ONLY memory.links USING btree (target, relation);

CREATE UNIQUE INDEX models_one_current ON memory.models USING btree (is_current) WHERE is_current;

CREATE INDEX note_versions_by_digest ON ONLY memory.note_versions USING btree (digest);

CREATE INDEX note_versions_by_run ON ONLY memory.note_versions USING btree (run, id) WHERE (run IS NOT NULL);

CREATE INDEX note_versions_by_session ON ONLY memory.note_versions USING btree (session_id, author, created_at);

CREATE INDEX notes_by_author ON ONLY memory.notes USING btree (author, occurred_at, created_at, id);

CREATE INDEX notes_by_branch ON ONLY memory.notes USING btree (branch) WHERE (branch IS NOT NULL);

CREATE INDEX notes_by_change ON ONLY memory.notes USING btree (project, changed_at) WHERE (status = 'active'::text);

CREATE INDEX notes_by_digest ON ONLY memory.notes USING btree (digest);

CREATE INDEX notes_by_expiry ON ONLY memory.notes USING btree (expires_at) WHERE (expires_at IS NOT NULL);

CREATE INDEX notes_by_origin ON ONLY memory.notes USING btree (origin) WHERE (origin IS NOT NULL);

CREATE INDEX notes_by_project ON ONLY memory.notes USING btree (project, occurred_at, created_at, id) INCLUDE (tenant, audience, revision, status, expires_at, archived);

CREATE INDEX notes_by_session ON ONLY memory.notes USING btree (session_id, author, created_at);

CREATE INDEX notes_by_successor ON ONLY memory.notes USING btree (superseded_by) WHERE (superseded_by IS NOT NULL);

CREATE INDEX notes_by_time ON ONLY memory.notes USING btree (occurred_at, created_at, id) INCLUDE (tenant, audience, revision, status, expires_at, archived);

CREATE UNIQUE INDEX notes_first_of_its_kind ON ONLY memory.notes USING btree (digest, tenant) WHERE ((version = 1) AND (status = 'active'::text));

CREATE INDEX notes_in_conflict ON ONLY memory.notes USING btree (id) INCLUDE (conflicts_with, tenant, audience, status, expires_at) WHERE (conflicts_with <> '{}'::text[]);

CREATE INDEX notes_in_review ON ONLY memory.notes USING btree (id) WHERE (review_reason IS NOT NULL);

CREATE INDEX notes_outside_the_archive ON ONLY memory.notes USING btree (project, occurred_at, created_at, id) WHERE (NOT archived);

CREATE INDEX notes_pinned ON ONLY memory.notes USING btree (id) WHERE pinned;

CREATE INDEX notes_private_by_successor ON ONLY memory.notes USING btree (superseded_by) WHERE ((superseded_by IS NOT NULL) AND (audience <> ''::text));

CREATE INDEX notes_retired ON ONLY memory.notes USING btree (status) WHERE (status <> 'active'::text);

CREATE INDEX notes_that_are_handoffs ON ONLY memory.notes USING btree (project, branch) WHERE handoff;

CREATE INDEX notes_with_patterns ON ONLY memory.notes USING btree (project) WHERE (triggers ?| '{globs,commands,errors}'::text[]);

CREATE INDEX other_origins_by_note ON ONLY memory.other_origins USING btree (note);

CREATE INDEX passages_of_model_1 ON ONLY memory.passages USING hnsw (((embedding)::public.halfvec(384)) public.halfvec_ip_ops) WHERE (model = 1);

CREATE INDEX past_postings_by_note ON ONLY memory.past_postings USING btree (note);

CREATE INDEX postings_by_note ON ONLY memory.postings USING btree (note);

CREATE INDEX ratings_wrong ON ONLY memory.ratings USING btree (note) WHERE (rating = 'wrong'::text);

CREATE INDEX reversals_by_newer ON ONLY memory.reversals USING btree (newer);

CREATE INDEX reviews_by_member ON ONLY memory.reviews USING btree (member, requested_at);

CREATE INDEX reviews_by_note ON ONLY memory.reviews USING btree (note);

CREATE UNIQUE INDEX reviews_one_queued ON ONLY memory.reviews USING btree (decision, member, tenant) WHERE (state = 'queued'::text);

CREATE INDEX section_passages_of_model_1 ON ONLY memory.section_passages USING hnsw (((embedding)::public.halfvec(384)) public.halfvec_ip_ops) WHERE (model = 1);

CREATE INDEX section_postings_by_section ON ONLY memory.section_postings USING btree (note);

CREATE INDEX sections_by_digest ON ONLY memory.sections USING btree (digest, tenant);

CREATE INDEX sections_by_document ON ONLY memory.sections USING btree (path, source, place);

CREATE INDEX sessions_open ON ONLY memory.sessions USING btree (written_at) WHERE is_open;

CREATE INDEX summaries_by_expiry ON ONLY memory.summaries USING btree (expires_at) WHERE (expires_at IS NOT NULL);

CREATE INDEX summaries_by_time ON ONLY memory.summaries USING btree (ended_at, id);

CREATE INDEX tallies_by_project ON memory.tallies USING btree (tenant, project);

CREATE INDEX told_events_by_note ON memory.told_events USING btree (note);

CREATE INDEX uses_by_day ON ONLY memory.uses USING btree (day);

CREATE TRIGGER erase_private_reason BEFORE UPDATE OF audience ON memory.ratings FOR EACH ROW WHEN (((new.audience = ''::text) AND new.is_reason_private)) EXECUTE FUNCTION memory.erase_reason();

CREATE TRIGGER follow_changed_version AFTER UPDATE ON memory.note_versions FOR EACH ROW WHEN ((pg_trigger_depth() = 0)) EXECUTE FUNCTION memory.follow_version();

CREATE TRIGGER follow_new_version AFTER INSERT ON memory.note_versions FOR EACH ROW EXECUTE FUNCTION memory.follow_version();

CREATE TRIGGER job_is_queued AFTER INSERT OR UPDATE ON memory.jobs FOR EACH ROW WHEN ((new.state = 'queued'::text)) EXECUTE FUNCTION memory.wake_workers();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.anchors FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.checks FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.links FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.note_versions FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.notes FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.other_origins FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.passages FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.postings FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.section_passages FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.section_postings FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER keep_statistics AFTER INSERT ON memory.sections FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_statistics();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.anchors FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.backlog FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.bullets FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.call_totals FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.checks FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.decisions FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.documents FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.effects FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.fingerprints FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.gates FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.jobs FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.links FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.note_versions FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.notes FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.other_origins FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.passages FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.past_passages FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.past_postings FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.people FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.postings FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.ratings FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.reversals FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.reviews FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.routes FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.section_backlog FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.section_passages FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.section_postings FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.sections FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.sessions FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.sources FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.summaries FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.tallies FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER read_only_wall BEFORE INSERT OR DELETE OR UPDATE ON memory.uses FOR EACH STATEMENT WHEN (("right"((SESSION_USER)::text, 3) = ':ro'::text)) EXECUTE FUNCTION memory.refuse_write();

CREATE TRIGGER record_new_notes AFTER INSERT ON memory.notes REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION memory.record_new_notes();

CREATE TRIGGER tally_deleted AFTER DELETE ON memory.notes REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_tallies('-1');

CREATE TRIGGER tally_inserted AFTER INSERT ON memory.notes REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_tallies('1');

CREATE TRIGGER tally_updated_from AFTER UPDATE ON memory.notes REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_tallies('-1');

CREATE TRIGGER tally_updated_to AFTER UPDATE ON memory.notes REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION memory.keep_tallies('1');
ALTER TABLE memory.anchors
    ADD CONSTRAINT anchors_tenant_note_audience_fkey FOREIGN KEY (tenant, note, audience) REFERENCES memory.notes(tenant, id, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.backlog
    ADD CONSTRAINT backlog_tenant_note_revision_audience_fkey FOREIGN KEY (tenant, note, revision, audience) REFERENCES memory.note_versions(tenant, id, version, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.checks
    ADD CONSTRAINT checks_tenant_note_audience_fkey FOREIGN KEY (tenant, note, audience) REFERENCES memory.notes(tenant, id, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.decisions
    ADD CONSTRAINT decisions_tenant_note_version_fkey FOREIGN KEY (tenant, note, version) REFERENCES memory.note_versions(tenant, id, version) ON DELETE CASCADE;
ALTER TABLE memory.effects
    ADD CONSTRAINT effects_tenant_note_version_audience_fkey FOREIGN KEY (tenant, note, version, audience) REFERENCES memory.note_versions(tenant, id, version, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.links
    ADD CONSTRAINT links_tenant_note_version_audience_fkey FOREIGN KEY (tenant, note, version, audience) REFERENCES memory.note_versions(tenant, id, version, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.note_versions
    ADD CONSTRAINT note_versions_tenant_id_fkey FOREIGN KEY (tenant, id) REFERENCES memory.notes(tenant, id) ON DELETE CASCADE;
ALTER TABLE memory.other_origins
    ADD CONSTRAINT other_origins_tenant_note_audience_fkey FOREIGN KEY (tenant, note, audience) REFERENCES memory.notes(tenant, id, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.passages
    ADD CONSTRAINT passages_tenant_note_revision_audience_fkey FOREIGN KEY (tenant, note, revision, audience) REFERENCES memory.note_versions(tenant, id, version, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.past_passages
    ADD CONSTRAINT past_passages_tenant_note_revision_audience_fkey FOREIGN KEY (tenant, note, revision, audience) REFERENCES memory.note_versions(tenant, id, version, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.past_postings
    ADD CONSTRAINT past_postings_tenant_note_revision_audience_fkey FOREIGN KEY (tenant, note, revision, audience) REFERENCES memory.note_versions(tenant, id, version, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.postings
    ADD CONSTRAINT postings_tenant_note_revision_audience_fkey FOREIGN KEY (tenant, note, revision, audience) REFERENCES memory.note_versions(tenant, id, version, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.ratings
    ADD CONSTRAINT ratings_tenant_note_audience_fkey FOREIGN KEY (tenant, note, audience) REFERENCES memory.notes(tenant, id, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.reversals
    ADD CONSTRAINT reversals_tenant_newer_newer_audience_fkey FOREIGN KEY (tenant, newer, newer_audience) REFERENCES memory.notes(tenant, id, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.reversals
    ADD CONSTRAINT reversals_tenant_note_audience_fkey FOREIGN KEY (tenant, note, audience) REFERENCES memory.notes(tenant, id, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.reviews
    ADD CONSTRAINT reviews_tenant_note_fkey FOREIGN KEY (tenant, note) REFERENCES memory.notes(tenant, id) ON DELETE CASCADE;
ALTER TABLE ONLY memory.told_events
    ADD CONSTRAINT told_events_tenant_note_fkey FOREIGN KEY (tenant, note) REFERENCES memory.notes(tenant, id) ON DELETE CASCADE;
ALTER TABLE memory.uses
    ADD CONSTRAINT uses_tenant_note_audience_fkey FOREIGN KEY (tenant, note, audience) REFERENCES memory.notes(tenant, id, audience) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE memory.anchors ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.audit_events ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.backlog ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.bullets ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.call_totals ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.checks ENABLE ROW LEVEL SECURITY;

CREATE POLICY counts ON memory.audit_events FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.backlog FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.call_totals FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.checks FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.effects FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.jobs FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.notes FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.reviews FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.section_backlog FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.sources FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));

CREATE POLICY counts ON memory.tenants FOR SELECT TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__stats'::name));
ALTER TABLE memory.decisions ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.documents ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.effects ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.fingerprints ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.gates ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.jobs ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.links ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.migrations ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.models ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.note_versions ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.notes ENABLE ROW LEVEL SECURITY;

CREATE POLICY on_team_notes ON memory.decisions AS RESTRICTIVE USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (EXISTS ( SELECT
   FROM memory.note_versions v
  WHERE ((v.tenant = decisions.tenant) AND (v.id = decisions.note) AND (v.version = decisions.version) AND (v.audience = ''::text))))));

CREATE POLICY operator ON memory.anchors TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.audit_events TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.backlog TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.bullets TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.call_totals TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.checks TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.decisions TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.documents TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.effects TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.fingerprints TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.gates TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.jobs TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.links TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.migrations TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.models TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.note_versions TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.notes TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.other_origins TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.passages TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.past_passages TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.past_postings TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.people TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.postings TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.ratings TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.recall_events TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.reversals TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.reviews TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.routes TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.section_backlog TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.section_passages TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.section_postings TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.sections TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.sessions TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.sources TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.summaries TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.tallies TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));

CREATE POLICY operator ON memory.tenants TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.told_events TO mcp_postgres__owner USING ((SESSION_USER = 'mcp_postgres__owner'::name));

CREATE POLICY operator ON memory.uses TO mcp_postgres__owner USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (current_setting('is_superuser'::text))::boolean));
ALTER TABLE memory.other_origins ENABLE ROW LEVEL SECURITY;

CREATE POLICY own_reviews ON memory.reviews AS RESTRICTIVE USING (((SESSION_USER = ANY (ARRAY['mcp_postgres__owner'::name, 'mcp_postgres__stats'::name])) OR (member = ( SELECT current_setting('memory.member'::text, true) AS current_setting))));

CREATE POLICY own_row ON memory.tenants FOR SELECT USING ((login = (regexp_replace((SESSION_USER)::text, ':ro$'::text, ''::text))::name));
ALTER TABLE memory.passages ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.past_passages ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.past_postings ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.people ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.postings ENABLE ROW LEVEL SECURITY;

CREATE POLICY private_wall ON memory.anchors AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.backlog AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.checks AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.effects AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.jobs AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.links AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.note_versions AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.notes AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.other_origins AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.passages AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.past_passages AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.past_postings AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.postings AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.ratings AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.reversals AS RESTRICTIVE USING (((((audience = ''::text) OR (audience = current_setting('memory.member'::text, true))) AND ((newer_audience = ''::text) OR (newer_audience = current_setting('memory.member'::text, true)))) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.section_backlog AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.section_passages AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.section_postings AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.sessions AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.summaries AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.tallies AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));

CREATE POLICY private_wall ON memory.uses AS RESTRICTIVE USING (((audience = ''::text) OR (audience = current_setting('memory.member'::text, true)) OR (current_setting('memory.worker'::text, true) = 'on'::text) OR (current_setting('is_superuser'::text))::boolean OR ((SESSION_USER = 'mcp_postgres__owner'::name) AND (current_setting('memory.curator'::text, true) IS DISTINCT FROM 'on'::text))));
ALTER TABLE memory.ratings ENABLE ROW LEVEL SECURITY;

CREATE POLICY readable ON memory.migrations FOR SELECT USING (true);

CREATE POLICY readable ON memory.models FOR SELECT USING (true);
ALTER TABLE memory.recall_events ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.reversals ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.reviews ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.routes ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.section_backlog ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.section_passages ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.section_postings ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.sections ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.sessions ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.sources ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.summaries ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.tallies ENABLE ROW LEVEL SECURITY;

CREATE POLICY tenant_wall ON memory.anchors USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.audit_events USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.backlog USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.bullets USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.call_totals USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.checks USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.decisions USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.documents USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.effects USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.fingerprints USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.gates USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.jobs USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.links USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.note_versions USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.notes USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.other_origins USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.passages USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.past_passages USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.past_postings USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.people USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.postings USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.ratings USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.recall_events USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.reversals USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.reviews USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.routes USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.section_backlog USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.section_passages USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.section_postings USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.sections USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.sessions USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.sources USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.summaries USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.tallies USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.told_events USING ((tenant = memory.tenant_of_the_login()));

CREATE POLICY tenant_wall ON memory.uses USING ((tenant = memory.tenant_of_the_login()));
ALTER TABLE memory.tenants ENABLE ROW LEVEL SECURITY;
ALTER TABLE memory.told_events ENABLE ROW LEVEL SECURITY;

CREATE POLICY unclaimed ON memory.reviews AS RESTRICTIVE FOR DELETE USING (((SESSION_USER = 'mcp_postgres__owner'::name) OR (claimed_at IS NULL)));
ALTER TABLE memory.uses ENABLE ROW LEVEL SECURITY;
GRANT USAGE ON SCHEMA memory TO mcp_postgres;
REVOKE ALL ON PROCEDURE memory.allow(IN privileges text, IN relation regclass) FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.count_calls(negated_bounds double precision[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.count_notes(since timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.count_queues(kinds text[]) FROM PUBLIC;
REVOKE ALL ON PROCEDURE memory.create_partitions() FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.erase_reason() FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.follow_version() FROM PUBLIC;
REVOKE ALL ON PROCEDURE memory.hang_on_notes(IN relation regclass, IN version_column name, IN note_column name, IN audience_column name) FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.keep_statistics() FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.keep_tallies() FROM PUBLIC;
REVOKE ALL ON PROCEDURE memory.lock_down(IN relation regclass) FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.owner_of(relation regclass) FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.metrics_login_of(relation regclass) FROM PUBLIC;
REVOKE ALL ON PROCEDURE memory.open_for_counts(IN relation regclass) FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.record_new_notes() FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.refuse_write() FROM PUBLIC;
GRANT SELECT ON TABLE memory.tenants TO mcp_postgres;
REVOKE ALL ON FUNCTION memory.tenant_of_the_login() FROM PUBLIC;
GRANT ALL ON FUNCTION memory.tenant_of_the_login() TO mcp_postgres;
REVOKE ALL ON FUNCTION memory.this_tenant() FROM PUBLIC;
GRANT ALL ON FUNCTION memory.this_tenant() TO mcp_postgres;
REVOKE ALL ON FUNCTION memory.uncounted_calls(negated_bounds double precision[], until timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION memory.wake_workers() FROM PUBLIC;
REVOKE ALL ON PROCEDURE memory.wall_off_colleagues(IN relation regclass) FROM PUBLIC;
REVOKE ALL ON PROCEDURE memory.wall_off_decisions(IN relation regclass) FROM PUBLIC;
REVOKE ALL ON PROCEDURE memory.wall_off_reviews(IN relation regclass) FROM PUBLIC;
REVOKE ALL ON PROCEDURE memory.wall_off_tenants(IN relation regclass) FROM PUBLIC;
GRANT SELECT,INSERT ON TABLE memory.notes TO mcp_postgres;
GRANT UPDATE(tenant) ON TABLE memory.notes TO mcp_postgres;
GRANT SELECT ON TABLE memory.active_notes TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.passages TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.past_passages TO mcp_postgres;
GRANT SELECT ON TABLE memory.all_passages TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.past_postings TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.postings TO mcp_postgres;
GRANT SELECT ON TABLE memory.all_postings TO mcp_postgres;
GRANT SELECT,INSERT,DELETE ON TABLE memory.anchors TO mcp_postgres;
GRANT INSERT ON TABLE memory.audit TO mcp_postgres;
GRANT SELECT,INSERT,DELETE ON TABLE memory.backlog TO mcp_postgres;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE memory.checks TO mcp_postgres;
GRANT SELECT ON TABLE memory.concern_ranks TO mcp_postgres;
GRANT SELECT ON TABLE memory.conflicts TO mcp_postgres;
GRANT SELECT,INSERT,DELETE ON TABLE memory.effects TO mcp_postgres;
GRANT UPDATE(told) ON TABLE memory.effects TO mcp_postgres;
GRANT UPDATE(fired) ON TABLE memory.effects TO mcp_postgres;
GRANT UPDATE(heeded) ON TABLE memory.effects TO mcp_postgres;
GRANT UPDATE(fixed) ON TABLE memory.effects TO mcp_postgres;
GRANT UPDATE(ignored) ON TABLE memory.effects TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.note_versions TO mcp_postgres;
GRANT UPDATE(tenant) ON TABLE memory.note_versions TO mcp_postgres;
GRANT SELECT ON TABLE memory.exposures TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.ratings TO mcp_postgres;
GRANT UPDATE(rating) ON TABLE memory.ratings TO mcp_postgres;
GRANT UPDATE(reason) ON TABLE memory.ratings TO mcp_postgres;
GRANT UPDATE(text_version) ON TABLE memory.ratings TO mcp_postgres;
GRANT UPDATE(is_reason_private) ON TABLE memory.ratings TO mcp_postgres;
GRANT SELECT ON TABLE memory.ignored_notes TO mcp_postgres;
GRANT SELECT ON TABLE memory.objections TO mcp_postgres;
GRANT SELECT ON TABLE memory.overruled_notes TO mcp_postgres;
GRANT SELECT ON TABLE memory.stale_checks TO mcp_postgres;
GRANT SELECT ON TABLE memory.concerns TO mcp_postgres;
GRANT SELECT ON TABLE memory.decisions TO mcp_postgres;
GRANT SELECT ON TABLE memory.documents TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.fingerprints TO mcp_postgres;
GRANT SELECT,INSERT,DELETE ON TABLE memory.jobs TO mcp_postgres;
GRANT UPDATE(state) ON TABLE memory.jobs TO mcp_postgres;
GRANT UPDATE(due_at) ON TABLE memory.jobs TO mcp_postgres;
GRANT UPDATE(lease) ON TABLE memory.jobs TO mcp_postgres;
GRANT UPDATE(attempts) ON TABLE memory.jobs TO mcp_postgres;
GRANT UPDATE(needs_rerun) ON TABLE memory.jobs TO mcp_postgres;
GRANT SELECT ON TABLE memory.links TO mcp_postgres;
GRANT SELECT ON TABLE memory.migrations TO mcp_postgres;
GRANT SELECT ON TABLE memory.models TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.people TO mcp_postgres;
GRANT UPDATE(name) ON TABLE memory.people TO mcp_postgres;
GRANT SELECT,INSERT,DELETE ON TABLE memory.reversals TO mcp_postgres;
GRANT SELECT ON TABLE memory.notes_with_signals TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.other_origins TO mcp_postgres;
GRANT SELECT,INSERT,DELETE ON TABLE memory.summaries TO mcp_postgres;
GRANT SELECT ON TABLE memory.private_reads TO mcp_postgres;
GRANT SELECT ON TABLE memory.tallies TO mcp_postgres;
GRANT SELECT ON TABLE memory.projects TO mcp_postgres;
GRANT SELECT ON TABLE memory.recalls TO mcp_postgres;
GRANT INSERT(tenant) ON TABLE memory.recalls TO mcp_postgres;
GRANT INSERT(request_id) ON TABLE memory.recalls TO mcp_postgres;
GRANT INSERT(member) ON TABLE memory.recalls TO mcp_postgres;
GRANT INSERT(recalled) ON TABLE memory.recalls TO mcp_postgres;
GRANT INSERT(shown) ON TABLE memory.recalls TO mcp_postgres;
GRANT INSERT(missed) ON TABLE memory.recalls TO mcp_postgres;
GRANT INSERT(query) ON TABLE memory.recalls TO mcp_postgres;
GRANT SELECT ON TABLE memory.review_queue TO mcp_postgres;
GRANT SELECT,DELETE ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(tenant) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(id) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(member) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(decision) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(note) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(action) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(verdict) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(wording) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(destination) ON TABLE memory.reviews TO mcp_postgres;
GRANT INSERT(by_agent) ON TABLE memory.reviews TO mcp_postgres;
GRANT SELECT ON TABLE memory.routes TO mcp_postgres;
GRANT SELECT,DELETE ON TABLE memory.section_backlog TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.section_passages TO mcp_postgres;
GRANT SELECT ON TABLE memory.section_postings TO mcp_postgres;
GRANT SELECT ON TABLE memory.sections TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.sessions TO mcp_postgres;
GRANT UPDATE(written_at) ON TABLE memory.sessions TO mcp_postgres;
GRANT UPDATE(is_open) ON TABLE memory.sessions TO mcp_postgres;
GRANT SELECT ON TABLE memory.session_states TO mcp_postgres;
GRANT SELECT(tenant) ON TABLE memory.sources TO mcp_postgres;
GRANT SELECT(name) ON TABLE memory.sources TO mcp_postgres;
GRANT SELECT(project) ON TABLE memory.sources TO mcp_postgres;
GRANT SELECT(base_branch) ON TABLE memory.sources TO mcp_postgres;
GRANT SELECT(synced_at) ON TABLE memory.sources TO mcp_postgres;
GRANT SELECT(checked_project) ON TABLE memory.sources TO mcp_postgres;
GRANT SELECT(checked_commit) ON TABLE memory.sources TO mcp_postgres;
GRANT SELECT ON TABLE memory.team_effects TO mcp_postgres;
GRANT SELECT,INSERT ON TABLE memory.tellings TO mcp_postgres;
GRANT INSERT ON TABLE memory.uses TO mcp_postgres;
GRANT SELECT(tenant) ON TABLE memory.uses TO mcp_postgres;
GRANT SELECT(note) ON TABLE memory.uses TO mcp_postgres;
GRANT SELECT(day) ON TABLE memory.uses TO mcp_postgres;
GRANT SELECT(audience) ON TABLE memory.uses TO mcp_postgres;
GRANT SELECT ON TABLE memory.versions_with_signals TO mcp_postgres;
