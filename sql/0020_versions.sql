-- One row for each note, with its history apart, and foreign keys that carry a note's audience.
-- `schema.sql` shows the result.

SET LOCAL maintenance_work_mem = '512MB';
SET LOCAL max_parallel_maintenance_workers = 0;
SET LOCAL work_mem = '128MB';

-- A killed restore of schema 6 may have left an archive's rows here.
DROP SCHEMA IF EXISTS memory_restore CASCADE;

DROP FUNCTION check_history, keep_tallies CASCADE;
DROP TABLE tallies;
DROP VIEW private_reads, recalls;
DROP POLICY on_team_notes ON decisions;

---- Whose rows a statement is about

-- The tenant that this connection works for. It chooses rows and grants nothing: the tenant wall goes
-- by the login. A connection never changes it, so it is declared immutable, and the planner picks the
-- tenant's partition once.
CREATE FUNCTION this_tenant() RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN current_setting('memory.tenant', true);

-- The tenant that this connection has logged in as, or null. No login can change its `session_user`, so
-- this too is worked out when a statement is planned, and not for each table whenever it runs.
CREATE FUNCTION tenant_of_the_login() RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN (SELECT name FROM tenants WHERE login = regexp_replace(session_user, ':ro$', '')::name);

CREATE OR REPLACE PROCEDURE wall_off_tenants(relation regclass) LANGUAGE plpgsql AS $$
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
END $$;

DO $$
DECLARE
    walled regclass;
BEGIN
    FOR walled IN SELECT polrelid FROM pg_policy JOIN pg_class c ON c.oid = polrelid
                  WHERE polname = 'tenant_wall' AND relnamespace = 'memory'::regnamespace
    LOOP
        EXECUTE format('ALTER POLICY tenant_wall ON %s USING (tenant = tenant_of_the_login())', walled);
    END LOOP;
    EXECUTE format('GRANT EXECUTE ON FUNCTION this_tenant, tenant_of_the_login TO %I',
                   regexp_replace(owner_of('notes'), '__owner$', ''));
END $$;

-- A superuser passes every policy, but not inside a trigger that has the owner's rights.
CREATE OR REPLACE PROCEDURE lock_down(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        ALTER TABLE %1$s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        DROP POLICY IF EXISTS operator ON %1$s;
        CREATE POLICY operator ON %1$s TO %2$I
            USING (session_user = %2$L OR current_setting('is_superuser')::bool)
    $sql$, relation, memory.owner_of(relation));
END $$;

-- `audience` is the one member who may see a row, or empty for the team. A foreign key does not check
-- a null, so it takes the place of `private_to`. A row that is about two notes has two such columns.
CREATE OR REPLACE PROCEDURE wall_off_colleagues(relation regclass) LANGUAGE plpgsql AS $$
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
END $$;

DO $$
DECLARE
    walled regclass;
BEGIN
    FOR walled IN SELECT c.oid FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
                  WHERE relnamespace = 'memory'::regnamespace AND relkind = 'p' AND attname = 'private_to'
    LOOP
        EXECUTE format($sql$
            ALTER TABLE %1$s ADD audience text COLLATE "C" NOT NULL DEFAULT '';
            UPDATE %1$s SET audience = private_to WHERE private_to IS NOT NULL;
            ALTER TABLE %1$s DROP private_to CASCADE
        $sql$, walled);
        CALL lock_down(walled);
        CALL wall_off_colleagues(walled);
    END LOOP;
END $$;

ALTER TABLE sessions ADD CHECK (audience = CASE visibility WHEN 'private' THEN author ELSE '' END);
ALTER TABLE summaries ADD CHECK (audience = CASE visibility WHEN 'private' THEN author ELSE '' END);

---- Versions and notes

ALTER TABLE notes RENAME TO note_versions;
DO $$
DECLARE
    old record;
BEGIN
    FOR old IN SELECT name FROM tenants WHERE to_regclass(quote_ident('notes__' || name)) IS NOT NULL LOOP
        EXECUTE format('ALTER TABLE %I RENAME TO %I', 'notes__' || old.name, 'note_versions__' || old.name);
    END LOOP;
    FOR old IN SELECT indexrelid::regclass AS name FROM pg_index WHERE indrelid = 'note_versions'::regclass LOOP
        EXECUTE format('DROP INDEX %s', old.name);
    END LOOP;
    EXECUTE format('REVOKE UPDATE ON note_versions FROM %I',
                   regexp_replace(owner_of('note_versions'), '__owner$', ''));
END $$;
UPDATE note_versions SET asserted_at = valid_from WHERE asserted_at IS NULL;
ALTER TABLE note_versions RENAME valid_from TO changed_at;
ALTER TABLE note_versions ALTER asserted_at SET NOT NULL, DROP valid_to, ADD CHECK (version >= 1);

CREATE TABLE notes (LIKE note_versions INCLUDING DEFAULTS INCLUDING CONSTRAINTS) PARTITION BY LIST (tenant);
CREATE TABLE past_postings (LIKE postings INCLUDING DEFAULTS) PARTITION BY LIST (tenant);
CREATE TABLE past_passages (LIKE passages INCLUDING DEFAULTS) PARTITION BY LIST (tenant);
-- The planner keeps its old samples of a table that has become empty, as this one often does in a purge.
ALTER TABLE past_postings ALTER term SET STATISTICS 0;

-- A new partition does not inherit which columns go without samples.
CREATE OR REPLACE PROCEDURE create_partitions() LANGUAGE plpgsql AS $$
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
CALL create_partitions();

COMMENT ON TABLE note_versions IS
    'Every version of every note. A tenant can add one, and can change or delete none.';
COMMENT ON TABLE notes IS
    'The latest version of each note. A new note is inserted here, and triggers keep the rest.';
COMMENT ON TABLE past_postings IS 'The postings of earlier texts, for a search with as_of.';
COMMENT ON TABLE past_passages IS 'The vectors of earlier texts, for a search with as_of.';

INSERT INTO notes
SELECT DISTINCT ON (tenant, id) * FROM note_versions ORDER BY tenant, id, version DESC;

ALTER TABLE notes ADD PRIMARY KEY (tenant, id), ADD UNIQUE (tenant, id, audience),
    ADD CHECK (audience = CASE visibility WHEN 'private' THEN author ELSE '' END);
-- A version that the team once saw is hidden when its note is made private, and stays so if the note is
-- shared again.
ALTER TABLE note_versions ADD PRIMARY KEY (tenant, id, version), ADD UNIQUE (tenant, id, version, audience),
    ADD CHECK (audience = author OR audience = '' AND visibility = 'team'),
    ADD FOREIGN KEY (tenant, id) REFERENCES notes ON DELETE CASCADE;

CREATE INDEX note_versions_by_digest ON note_versions (digest);
CREATE INDEX note_versions_by_session ON note_versions (session_id, author, created_at);
CREATE INDEX note_versions_by_run ON note_versions (run, id) WHERE run IS NOT NULL;

-- This decides the race between identical writes. Edits may make two notes equal, so only first versions count.
CREATE UNIQUE INDEX notes_first_of_its_kind ON notes (digest, tenant) WHERE version = 1 AND status = 'active';
CREATE INDEX notes_by_digest ON notes (digest);
-- An exact vector search reads these two without the table.
CREATE INDEX notes_by_time ON notes (occurred_at, created_at, id)
    INCLUDE (tenant, audience, revision, status, expires_at, archived);
CREATE INDEX notes_by_project ON notes (project, occurred_at, created_at, id)
    INCLUDE (tenant, audience, revision, status, expires_at, archived);
CREATE INDEX notes_outside_the_archive ON notes (project, occurred_at, created_at, id) WHERE NOT archived;
CREATE INDEX notes_by_author ON notes (author, occurred_at, created_at, id);
CREATE INDEX notes_by_session ON notes (session_id, author, created_at);
CREATE INDEX notes_by_change ON notes (project, changed_at) WHERE status = 'active';
CREATE INDEX notes_by_successor ON notes (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX notes_private_by_successor ON notes (superseded_by) WHERE superseded_by IS NOT NULL AND audience <> '';
CREATE INDEX notes_by_expiry ON notes (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX notes_by_branch ON notes (branch) WHERE branch IS NOT NULL;
CREATE INDEX notes_by_origin ON notes (origin) WHERE origin IS NOT NULL;
CREATE INDEX notes_retired ON notes (status) WHERE status <> 'active';
CREATE INDEX notes_in_review ON notes (id) WHERE review_reason IS NOT NULL;
CREATE INDEX notes_pinned ON notes (id) WHERE pinned;
-- To show a note, all of this index is read for the notes that name it.
CREATE INDEX notes_in_conflict ON notes (id) INCLUDE (conflicts_with, tenant, audience, status, expires_at)
    WHERE conflicts_with <> '{}';
CREATE INDEX notes_with_patterns ON notes (project) WHERE triggers ?| '{globs,commands,errors}';
CREATE INDEX notes_that_are_handoffs ON notes (project, branch) WHERE handoff;

CALL wall_off_tenants('notes');
CALL wall_off_colleagues('notes');
-- Locking a row takes the right to update a column, and the tenant wall lets this one have no other value.
CALL allow('SELECT, INSERT, UPDATE (tenant)', 'notes');
CALL allow('UPDATE (tenant)', 'note_versions');

CREATE FUNCTION record_new_notes() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO memory.note_versions SELECT * FROM added;
    RETURN NULL;
END $$;
CREATE TRIGGER record_new_notes AFTER INSERT ON notes REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION record_new_notes();

-- Brings a note up to its latest version. It has the owner's rights, so a tenant can change a note, hide
-- it or take it out of the search index only by adding a version, which stays on the record.
CREATE FUNCTION follow_version() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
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
CREATE TRIGGER follow_new_version AFTER INSERT ON note_versions FOR EACH ROW EXECUTE FUNCTION follow_version();
-- Only the operator updates a version, to purge, to mask or to rename its author.
CREATE TRIGGER follow_changed_version AFTER UPDATE ON note_versions
    FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION follow_version();

---- What hangs on a note

WITH old AS (DELETE FROM postings p USING notes n
             WHERE (n.tenant, n.id) = (p.tenant, p.note) AND n.version > 1 AND n.revision <> p.revision
             RETURNING p.*)
INSERT INTO past_postings SELECT * FROM old;
WITH old AS (DELETE FROM passages p USING notes n
             WHERE (n.tenant, n.id) = (p.tenant, p.note) AND n.version > 1 AND n.revision <> p.revision
             RETURNING p.*)
INSERT INTO past_passages SELECT * FROM old;

ALTER TABLE postings ADD PRIMARY KEY (tenant, term, note, revision) INCLUDE (frequency, length, audience);
ALTER TABLE past_postings ADD PRIMARY KEY (tenant, term, note, revision);
ALTER TABLE past_passages ADD PRIMARY KEY (tenant, note, revision, model, start_byte);
ALTER TABLE section_postings ADD PRIMARY KEY (tenant, term, note, revision) INCLUDE (frequency, length, audience);
CREATE INDEX postings_by_note ON postings (note);
CREATE INDEX past_postings_by_note ON past_postings (note);
CREATE INDEX reviews_by_note ON reviews (note);
CREATE INDEX told_events_by_note ON told_events (note);
CALL wall_off_tenants('past_postings');
CALL wall_off_tenants('past_passages');
CALL allow('SELECT, INSERT', 'past_postings');
CALL allow('SELECT, INSERT', 'past_passages');

-- A link starts at a section or at a note, and only the second kind has a `note`.
ALTER TABLE links ADD note text COLLATE "C";
UPDATE links SET note = origin WHERE NOT origin ^@ 'd';
CREATE INDEX links_by_note ON links (note) WHERE note IS NOT NULL;

ALTER TABLE twins RENAME TO reversals;
ALTER TABLE reversals ADD newer_audience text COLLATE "C" NOT NULL DEFAULT '';
COMMENT ON TABLE reversals IS 'Pairs of notes of which the newer seems to reverse the other.';
DO $$
DECLARE
    old record;
BEGIN
    FOR old IN SELECT name FROM tenants LOOP
        EXECUTE format('ALTER TABLE %I RENAME TO %I', 'twins__' || old.name, 'reversals__' || old.name);
    END LOOP;
END $$;
ALTER INDEX twins_pkey RENAME TO reversals_pkey;
ALTER INDEX twins_by_newer RENAME TO reversals_by_newer;

CALL allow('SELECT (audience)', 'uses');

-- Searches from before schema 12 counted as use.
INSERT INTO uses (tenant, note, member, day)
SELECT DISTINCT tenant, note, member, (at AT TIME ZONE 'UTC')::date
FROM recall_events, unnest(recalled) note WHERE is_use
ON CONFLICT DO NOTHING;
ALTER TABLE recall_events DROP is_use;

-- Makes a table's rows follow the note that `note_column` names, or one version of it. They are then
-- hidden and purged with it, and `mask` searches them. Rows that hang on the note as a whole are shared
-- with it too. The table needs an index that starts with that column.
CREATE PROCEDURE hang_on_notes(relation regclass, version_column name DEFAULT NULL,
                               note_column name DEFAULT 'note', audience_column name DEFAULT 'audience')
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES memory.%I (%s) ON UPDATE CASCADE ON DELETE CASCADE',
        relation,
        concat_ws(', ', 'tenant', quote_ident(note_column), quote_ident(version_column), quote_ident(audience_column)),
        CASE WHEN version_column IS NULL THEN 'notes' ELSE 'note_versions' END,
        CASE WHEN version_column IS NULL THEN 'tenant, id, audience' ELSE 'tenant, id, version, audience' END);
    CALL memory.wall_off_colleagues(relation);
END $$;

DO $$
DECLARE
    child record;
    is_its_note text;
BEGIN
    FOR child IN SELECT *, CASE WHEN version IS NULL THEN 'notes' ELSE 'note_versions' END AS parent
        FROM (VALUES ('postings', 'revision', 'note', 'audience'), ('passages', 'revision', 'note', 'audience'),
                     ('past_postings', 'revision', 'note', 'audience'), ('past_passages', 'revision', 'note', 'audience'),
                     ('backlog', 'revision', 'note', 'audience'), ('links', 'version', 'note', 'audience'),
                     ('effects', 'version', 'note', 'audience'), ('checks', NULL, 'note', 'audience'),
                     ('anchors', NULL, 'note', 'audience'), ('ratings', NULL, 'note', 'audience'),
                     ('uses', NULL, 'note', 'audience'), ('other_origins', NULL, 'note', 'audience'),
                     ('reversals', NULL, 'note', 'audience'), ('reversals', NULL, 'newer', 'newer_audience')
             ) c (name, version, note, audience)
    LOOP
        is_its_note := format('(n.tenant, n.id) = (c.tenant, c.%I)', child.note)
                       || coalesce(' AND n.version = c.' || child.version, '');
        EXECUTE format('DELETE FROM %I c WHERE c.%I IS NOT NULL AND NOT EXISTS (SELECT FROM %I n WHERE %s)',
                       child.name, child.note, child.parent, is_its_note);
        EXECUTE format('UPDATE %I c SET %2$I = n.audience FROM %3$I n WHERE %4$s AND c.%2$I <> n.audience',
                       child.name, child.audience, child.parent, is_its_note);
        CALL hang_on_notes(child.name::regclass, child.version, child.note, child.audience);
    END LOOP;
END $$;

-- These go with a purge too. Their own policies decide who sees them.
DELETE FROM decisions d WHERE NOT EXISTS (
    SELECT FROM note_versions v WHERE (v.tenant, v.id, v.version) = (d.tenant, d.note, d.version));
DELETE FROM reviews r WHERE NOT EXISTS (SELECT FROM notes n WHERE (n.tenant, n.id) = (r.tenant, r.note));
DELETE FROM told_events e WHERE NOT EXISTS (SELECT FROM notes n WHERE (n.tenant, n.id) = (e.tenant, e.note));
ALTER TABLE decisions ADD FOREIGN KEY (tenant, note, version) REFERENCES note_versions ON DELETE CASCADE;
ALTER TABLE reviews ADD FOREIGN KEY (tenant, note) REFERENCES notes ON DELETE CASCADE;
ALTER TABLE told_events ADD FOREIGN KEY (tenant, note) REFERENCES notes ON DELETE CASCADE;

CREATE OR REPLACE PROCEDURE wall_off_decisions(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        CREATE POLICY on_team_notes ON %s AS RESTRICTIVE USING (
            session_user = %L OR EXISTS (
                SELECT FROM memory.note_versions v
                WHERE (v.tenant, v.id, v.version, v.audience) = (decisions.tenant, decisions.note, decisions.version, '')))
    $sql$, relation, memory.owner_of(relation));
END $$;
CALL wall_off_decisions('decisions');

-- A reason that was given while the note was private is not shared with it.
CREATE FUNCTION erase_reason() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    NEW.reason := NULL;
    RETURN NEW;
END $$;
CREATE TRIGGER erase_private_reason BEFORE UPDATE OF audience ON ratings
    FOR EACH ROW WHEN (NEW.audience = '' AND NEW.is_reason_private) EXECUTE FUNCTION erase_reason();

---- Counts and statistics

CREATE TABLE tallies (
    tenant   text COLLATE "C" NOT NULL,
    project  text COLLATE "C" NOT NULL,
    audience text COLLATE "C" NOT NULL,
    status   text NOT NULL,
    archived boolean NOT NULL,
    notes    bigint NOT NULL
);
COMMENT ON TABLE tallies IS
    'Counts of notes. A count is the sum of the rows that agree in all other columns.';
CREATE INDEX tallies_by_project ON tallies (tenant, project);
CALL wall_off_tenants('tallies');
CALL wall_off_colleagues('tallies');
CALL allow('SELECT', 'tallies');
INSERT INTO tallies SELECT tenant, project, audience, status, archived, count(*) FROM notes GROUP BY 1, 2, 3, 4, 5;

-- Adds the `changed` notes to the tallies, times the trigger's argument. It merges the rows of a count
-- that no other writer holds, and so never waits for one.
CREATE FUNCTION keep_tallies() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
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
CREATE TRIGGER tally_inserted AFTER INSERT ON notes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION keep_tallies('1');
CREATE TRIGGER tally_deleted AFTER DELETE ON notes REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION keep_tallies('-1');
CREATE TRIGGER tally_updated_from AFTER UPDATE ON notes REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION keep_tallies('-1');
CREATE TRIGGER tally_updated_to AFTER UPDATE ON notes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION keep_tallies('1');

-- Analyses the tenant's partition when it has doubled in size, which also renews the plans that
-- connections have cached. Autovacuum comes a minute late, and in that time an import can fill a table
-- whose statements were planned while it was empty.
CREATE FUNCTION keep_statistics() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tenant text := coalesce(memory.tenant_of_the_login(), current_setting('memory.tenant', true));
    partition regclass := to_regclass(format('memory.%I', concat(TG_TABLE_NAME, '__', tenant)));
BEGIN
    IF pg_relation_size(partition) > 8192::bigint * (SELECT 2 * relpages + 2 FROM pg_class WHERE oid = partition) THEN
        EXECUTE format('ANALYZE (SKIP_LOCKED) %s', partition);
    END IF;
    RETURN NULL;
END $$;

DO $$
DECLARE
    growing regclass;
BEGIN
    FOREACH growing IN ARRAY '{notes, note_versions, postings, passages, checks, anchors, other_origins,
                               sections, section_postings, section_passages, links}'::regclass[]
    LOOP
        EXECUTE format('CREATE TRIGGER keep_statistics AFTER INSERT ON %s
                        FOR EACH STATEMENT EXECUTE FUNCTION keep_statistics()', growing);
    END LOOP;
END $$;

---- Views. Each has the rights of its reader, and shows only this tenant's rows.

CREATE VIEW all_postings WITH (security_invoker) AS TABLE postings UNION ALL TABLE past_postings;
CREATE VIEW all_passages WITH (security_invoker) AS TABLE passages UNION ALL TABLE past_passages;

CREATE VIEW active_notes WITH (security_invoker) AS
    SELECT * FROM notes
    WHERE tenant = this_tenant() AND status = 'active' AND (expires_at IS NULL OR expires_at > now());
COMMENT ON VIEW active_notes IS 'The notes that are neither superseded, forgotten nor expired.';

-- A section's id starts with `d`.
CREATE VIEW overruled_notes WITH (security_invoker) AS
    SELECT * FROM notes
    WHERE tenant = this_tenant() AND status = 'superseded' AND superseded_by >= 'd' AND superseded_by < 'e';
COMMENT ON VIEW overruled_notes IS 'The notes that a section of the documentation has superseded.';

-- The planner takes each list for ten ids, and without the fence would rather read every note.
CREATE VIEW conflicts WITH (security_invoker) AS
    SELECT a.id AS note, b.id AS other, a.conflicts_with
    FROM active_notes a, unnest(a.conflicts_with) named (id),
         LATERAL (SELECT id, conflicts_with, distinct_from FROM active_notes WHERE id = named.id OFFSET 0) b
    WHERE a.conflicts_with <> '{}' AND a.id <> ALL (b.distinct_from)
      AND NOT (a.id > b.id AND a.id = ANY (b.conflicts_with));
COMMENT ON VIEW conflicts IS 'Each open conflict once, under the note that names the other.';

CREATE VIEW exposures WITH (security_invoker) AS
    SELECT p.superseded_by AS note, p.id AS predecessor, p.author
    FROM notes p JOIN notes s ON (s.tenant, s.id, s.author, s.audience) = (p.tenant, p.superseded_by, p.author, '')
    WHERE p.tenant = this_tenant() AND p.superseded_by IS NOT NULL AND p.audience <> '' AND NOT EXISTS (
        SELECT FROM note_versions v
        WHERE (v.tenant, v.id, v.superseded_by) = (this_tenant(), p.id, p.superseded_by)
          AND v.change_reason = 'its successor was shared with the team on purpose');
COMMENT ON VIEW exposures IS
    'Team notes that supersede a private one, though their author has not said that the team may read them.';

CREATE VIEW objections WITH (security_invoker) AS
    SELECT r.note, r.reason
    FROM ratings r JOIN notes n ON (n.tenant, n.id, n.text_version) = (r.tenant, r.note, r.text_version)
    WHERE r.tenant = this_tenant() AND r.rating = 'wrong';
COMMENT ON VIEW objections IS 'The ratings that call the present text of a note wrong.';

CREATE VIEW stale_checks WITH (security_invoker) AS
    SELECT note FROM checks WHERE tenant = this_tenant() AND stale IS NOT NULL;

CREATE VIEW ignored_notes WITH (security_invoker) AS
    SELECT e.note
    FROM (SELECT note, version, sum(fired) AS fired, sum(heeded + fixed) AS helped, sum(ignored) AS ignored
          FROM effects WHERE tenant = this_tenant() GROUP BY note, version) e
    JOIN notes n ON (n.tenant, n.id, n.version) = (this_tenant(), e.note, e.version)
    WHERE ignored >= greatest(5, 10 * helped)
       OR fired >= 30 AND helped = 0 AND n.confirmed_at IS NULL AND NOT EXISTS (
              SELECT FROM ratings r WHERE (r.tenant, r.note, r.rating) = (this_tenant(), n.id, 'helpful'));
COMMENT ON VIEW ignored_notes IS 'The notes whose present version is often told to no effect.';

-- An entry of the archive describes the code of its own day, so it keeps its mark and is not reviewed.
CREATE VIEW concerns (note, concern, is_second_note) WITH (security_invoker) AS
    SELECT note, 'exposed', false FROM exposures
    UNION ALL SELECT note, 'conflict', false FROM conflicts
    UNION ALL SELECT other, 'conflict', true FROM conflicts
    UNION ALL SELECT id, 'wrong', false FROM objections JOIN active_notes ON id = note
    UNION ALL SELECT id, 'overruled', false FROM overruled_notes WHERE review_reason IS NOT NULL
    UNION ALL SELECT id, 'stale', false FROM stale_checks JOIN active_notes ON id = note WHERE NOT archived
    UNION ALL SELECT id, 'ignored', false FROM ignored_notes JOIN active_notes ON id = note
    UNION ALL SELECT id, 'scope', false FROM active_notes WHERE review_reason IS NOT NULL;
COMMENT ON VIEW concerns IS 'Why each note needs review. Every list and count of that comes from here.';

CREATE VIEW concern_ranks (concern, rank, is_a_doubt) AS
    VALUES ('exposed', 0, false), ('conflict', 1, true), ('wrong', 2, true), ('proposal', 3, false),
           ('overruled', 4, false), ('stale', 5, true), ('ignored', 6, true), ('scope', 7, false);

CREATE VIEW review_queue WITH (security_invoker) AS
    WITH ranked AS (SELECT * FROM concerns JOIN concern_ranks USING (concern)),
    items AS (
        SELECT rank, note AS item, note, is_second_note FROM ranked
        UNION ALL
        SELECT (SELECT rank FROM concern_ranks WHERE concern = 'proposal'), d.id, d.note, false
        FROM decisions d JOIN active_notes n ON n.id = d.note
        JOIN note_versions judged ON (judged.tenant, judged.id, judged.version) = (d.tenant, d.note, d.version)
        WHERE d.tenant = this_tenant() AND d.state = 'proposed' AND judged.content = n.content
          AND d.note NOT IN (SELECT note FROM ranked WHERE is_a_doubt)),
    weightiest AS (SELECT DISTINCT ON (note) * FROM items ORDER BY note, rank, is_second_note)
    SELECT rank, concern, item, note, n.version, n.project
    FROM weightiest JOIN concern_ranks USING (rank) JOIN notes n ON (n.tenant, n.id) = (this_tenant(), note)
    WHERE NOT is_second_note;
COMMENT ON VIEW review_queue IS
    'What a person works through: each note under its weightiest concern or its proposal, and a conflict once.';

CREATE VIEW notes_with_signals WITH (security_invoker) AS
    SELECT n.*, jsonb_strip_nulls(jsonb_build_object(
        'checks', (SELECT jsonb_agg(jsonb_build_object('anchoring', anchoring, 'anchors', anchors, 'stale', stale,
                                                       'drift', drift, 'is_merged', is_merged) ORDER BY c.source)
                   FROM checks c WHERE (c.tenant, c.note) = (this_tenant(), n.id)),
        'author_name', (SELECT name FROM people p
                        WHERE (p.tenant, p.member) = (this_tenant(), n.author) AND n.author ^@ 'oidc:'),
        'conflicts', (SELECT jsonb_agg(id ORDER BY id) FROM (
                          SELECT other FROM conflicts WHERE note = n.id
                          UNION SELECT note FROM conflicts WHERE n.id = ANY (conflicts_with) AND other = n.id) c (id)),
        'exposes', (SELECT min(predecessor) FROM exposures WHERE note = n.id),
        'is_ignored', EXISTS (SELECT FROM ignored_notes WHERE note = n.id OFFSET 0),
        'effects', (SELECT jsonb_build_object('told', sum(told), 'heeded', sum(heeded), 'fixed', sum(fixed),
                                              'ignored', sum(ignored))
                    FROM effects e WHERE (e.tenant, e.note) = (this_tenant(), n.id) HAVING count(*) > 0),
        'newer', (SELECT jsonb_agg(id) FROM (
                      SELECT l.id FROM reversals r JOIN active_notes l ON l.id = r.newer
                      WHERE (r.tenant, r.note) = (this_tenant(), n.id) AND n.status = 'active'
                        AND NOT n.archived AND NOT l.archived AND l.project = n.project
                        AND n.id <> ALL (l.distinct_from) AND l.id <> ALL (n.distinct_from)
                      ORDER BY l.occurred_at DESC LIMIT 5) l))
        || (SELECT jsonb_build_object(
                       'objection', max(reason) FILTER (WHERE rating = 'wrong'),
                       'ratings', jsonb_build_object(
                           'helpful', nullif(count(*) FILTER (WHERE rating = 'helpful'), 0),
                           'irrelevant', nullif(count(*) FILTER (WHERE rating = 'irrelevant'), 0),
                           'wrong', nullif(count(*) FILTER (WHERE rating = 'wrong'), 0)))
            FROM ratings r WHERE (r.tenant, r.note, r.text_version) = (this_tenant(), n.id, n.text_version))
        ) AS signals
    FROM notes n WHERE n.tenant = this_tenant();
COMMENT ON VIEW notes_with_signals IS 'Each note, with what its code, other notes and its readers say of it.';

CREATE VIEW versions_with_signals WITH (security_invoker) AS
    SELECT v.*, (SELECT signals FROM notes_with_signals n WHERE (n.id, n.version) = (v.id, v.version))
    FROM note_versions v WHERE v.tenant = this_tenant();

CREATE VIEW session_states WITH (security_invoker) AS
    SELECT s.author, s.session_id, CASE WHEN is_open THEN 'open' ELSE j.state END AS state
    FROM sessions s LEFT JOIN jobs j ON (j.tenant, j.kind, j.subject)
        = (this_tenant(), 'summary', jsonb_build_array(s.author, s.session_id, s.visibility)::text)
    WHERE s.tenant = this_tenant();
COMMENT ON VIEW session_states IS 'Each part of a session is open, or has the state of its job, or none once it is summarised.';

CREATE VIEW projects WITH (security_invoker) AS
    SELECT project AS key, sum(notes)::bigint AS count
    FROM (SELECT project, notes FROM tallies WHERE tenant = this_tenant() AND status = 'active'
          UNION ALL
          SELECT project, -1 FROM notes WHERE tenant = this_tenant() AND status = 'active' AND expires_at <= now()) t
    GROUP BY project HAVING sum(notes) > 0;
COMMENT ON VIEW projects IS 'The projects that have active notes, with their number.';

CREATE VIEW team_effects WITH (security_invoker) AS
    SELECT e.note, coalesce(n.project_spelling, n.project) AS project, e.day, e.told, e.heeded, e.fixed, e.ignored
    FROM effects e JOIN notes n ON (n.tenant, n.id, n.audience) = (e.tenant, e.note, '')
    WHERE e.tenant = this_tenant() AND e.audience = '';
COMMENT ON VIEW team_effects IS 'The counts of team notes, without those of their private days.';

DO $$
DECLARE
    view regclass;
BEGIN
    FOREACH view IN ARRAY '{all_postings, all_passages, active_notes, overruled_notes, conflicts, exposures,
                            objections, stale_checks, ignored_notes, concerns, notes_with_signals,
                            versions_with_signals, projects, team_effects, concern_ranks, review_queue,
                            session_states}'::regclass[]
    LOOP
        CALL allow('SELECT', view);
    END LOOP;
END $$;

---- The views through which members reach their own events

CREATE VIEW recalls WITH (security_barrier) AS
    SELECT tenant, at, request_id, member, recalled, shown, missed, query FROM recall_events
    WHERE tenant = (SELECT name FROM tenants WHERE login = regexp_replace(session_user, ':ro$', '')::name)
      AND member = current_setting('memory.member', true)
    WITH CHECK OPTION;
CALL allow('SELECT, INSERT (tenant, request_id, member, recalled, shown, missed, query)', 'recalls');

-- A hook's calls are left out, since it knows which session it has told, and so are the turns that hooks capture.
CREATE VIEW private_reads WITH (security_barrier) AS
    SELECT a.tenant, a.at FROM audit_events a
    WHERE a.tenant = (SELECT name FROM tenants WHERE login = regexp_replace(session_user, ':ro$', '')::name)
      AND a.member = current_setting('memory.member', true)
      AND NOT a.tool ^@ 'recall_for_'
      AND EXISTS (
          SELECT FROM unnest(a.affected) shown (id)
          WHERE CASE WHEN shown.id ^@ 's'
              THEN EXISTS (SELECT FROM summaries s
                           WHERE (s.tenant, s.author, s.visibility, s.id) = (a.tenant, a.member, 'private', shown.id))
              ELSE EXISTS (SELECT FROM note_versions n
                           WHERE (n.tenant, n.id, n.audience) = (a.tenant, shown.id, a.member)
                             AND NOT (a.tool = 'add_memory' AND 'captured' = ANY (n.tags))) END);
COMMENT ON VIEW private_reads IS 'When the calls of the member gave or saved something private.';
CALL allow('SELECT', 'private_reads');

-- Tenants no longer share the vectors of a folder that both read.
DO $$
BEGIN
    EXECUTE format('REVOKE SELECT (folder) ON sources FROM %I', regexp_replace(owner_of('notes'), '__owner$', ''));
END $$;

-- A member chooses where a proposal goes among the sources that take promotions.
CALL allow('SELECT (base_branch)', 'sources');

ANALYZE notes, note_versions, postings, past_postings, past_passages;
