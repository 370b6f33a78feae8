-- Ratings that follow versions, imports that claim nothing, summaries that expire, and what a
-- client has to know of erasures and of private notes.

-- The version in which the text was written or last confirmed. A rating counts while this stays the
-- same. It takes the place of a time, which other edits moved and an import could set.
ALTER TABLE notes ADD text_version integer NOT NULL DEFAULT 1;
UPDATE notes n SET text_version = run.first
FROM (SELECT tenant, id, version, min(version) OVER (
          PARTITION BY tenant, id, coalesce(asserted_at, valid_from), confirmed_at,
                       sha256(convert_to(content, 'UTF8'))) AS first
      FROM notes) run
WHERE (run.tenant, run.id, run.version) = (n.tenant, n.id, n.version) AND run.first > 1;

ALTER TABLE ratings
    ADD text_version      integer NOT NULL DEFAULT 0,
    -- The reason was given while the note was private, so sharing the note erases it.
    ADD is_reason_private boolean NOT NULL DEFAULT false;
UPDATE ratings r SET is_reason_private = private_to IS NOT DISTINCT FROM member,
    text_version = coalesce((
        SELECT min(text_version) FROM notes n
        WHERE (n.tenant, n.id) = (r.tenant, r.note)
          AND coalesce(n.asserted_at, n.valid_from) = r.asserted_at), 0);

-- The counts that imports brought stood under a space and the rating. They become provenance.
UPDATE notes n SET provenance = coalesce(provenance, '{}') || jsonb_build_object('ratings', counts)
FROM (SELECT tenant, note, text_version, jsonb_object_agg(rating, votes) AS counts
      FROM ratings WHERE member ^@ ' ' GROUP BY 1, 2, 3) imported
WHERE (imported.tenant, imported.note, imported.text_version) = (n.tenant, n.id, n.text_version);
DELETE FROM ratings WHERE member ^@ ' ';
ALTER TABLE ratings DROP asserted_at, DROP votes;
CALL allow('UPDATE (text_version, is_reason_private)', 'ratings');

-- So does a confirmation that no version by that member backs.
UPDATE notes n SET (confirmed_by, confirmed_at) = (NULL, NULL),
    provenance = coalesce(provenance, '{}') || jsonb_strip_nulls(jsonb_build_object(
        'confirmed_by', confirmed_by,
        'confirmed_at', CASE WHEN confirmed_at > '1970-01-01Z' THEN confirmed_at END))
WHERE confirmed_by IS NOT NULL AND NOT EXISTS (
    SELECT FROM notes own
    WHERE (own.tenant, own.id, own.changed_by) = (n.tenant, n.id, n.confirmed_by)
      AND own.confirmed_at IS NOT DISTINCT FROM n.confirmed_at
      AND (own.valid_from = own.confirmed_at OR own.changed_by = own.author));

-- No date of saving lies ahead.
UPDATE notes SET provenance = coalesce(provenance, '{}') || jsonb_build_object('created_at', created_at),
    created_at = now()
WHERE created_at > now();
UPDATE notes SET valid_from = least(valid_from, now()),
    valid_to     = CASE WHEN valid_to > now() THEN now() ELSE valid_to END,
    asserted_at  = CASE WHEN asserted_at > now() THEN now() ELSE asserted_at END,
    confirmed_at = CASE WHEN confirmed_at > now() THEN now() ELSE confirmed_at END
WHERE greatest(valid_from, valid_to, asserted_at, confirmed_at) > now();
UPDATE checks SET (asserted_at, is_due) = (now(), source <> '') WHERE asserted_at > now();

-- An import can bring a first version that is forgotten or superseded. It keeps no new note out.
DROP INDEX notes_first_of_its_kind;
CREATE UNIQUE INDEX notes_first_of_its_kind ON notes (digest, tenant)
    WHERE version = 1 AND valid_to IS NULL AND status = 'active';

-- Counts of active notes leave out those that have expired.
CREATE INDEX notes_expiring ON notes (expires_at)
    WHERE expires_at IS NOT NULL AND valid_to IS NULL AND status = 'active';
CREATE INDEX notes_private_by_successor ON notes (superseded_by)
    WHERE superseded_by IS NOT NULL AND private_to IS NOT NULL;

-- When the first of its notes expires. From then on it is not shown, until it has been made again.
ALTER TABLE summaries ADD expires_at timestamptz;
UPDATE summaries s SET expires_at = (
    SELECT min(expires_at) FROM notes n
    WHERE n.tenant = s.tenant AND n.id = ANY (s.notes) AND n.valid_to IS NULL);
CREATE INDEX summaries_by_expiry ON summaries (expires_at) WHERE expires_at IS NOT NULL;

ALTER TABLE tenants
    -- The last `purge` or `mask`. Clients drop their caches when it changes.
    ADD erased_at    timestamptz,
    -- True until what that erased has also been vacuumed out of the tables' files.
    ADD needs_vacuum boolean NOT NULL DEFAULT false;
UPDATE tenants SET erased_at = (
    SELECT max(at) FROM audit_events WHERE tenant = name AND tool IN ('purge', 'mask'));

-- When a member's own calls gave or saved something private. A hook's calls are left out, since it
-- knows which session it has told, and so are the turns that hooks capture.
CREATE VIEW private_reads WITH (security_barrier) AS
    SELECT a.tenant, a.at FROM audit_events a
    WHERE a.tenant = (SELECT name FROM tenants
                      WHERE login = regexp_replace(session_user, ':ro$', '')::name)
      AND a.member = current_setting('memory.member', true)
      AND NOT a.tool ^@ 'recall_for_'
      AND EXISTS (
          SELECT FROM unnest(a.affected) shown (id)
          WHERE CASE WHEN shown.id ^@ 's'
              THEN EXISTS (SELECT FROM summaries s
                           WHERE (s.tenant, s.author, s.visibility, s.id)
                                 = (a.tenant, a.member, 'private', shown.id))
              ELSE EXISTS (SELECT FROM notes n
                           WHERE (n.tenant, n.id, n.private_to) = (a.tenant, shown.id, a.member)
                             AND NOT (a.tool = 'add_memory' AND 'captured' = ANY (n.tags))) END);
CALL allow('SELECT', 'private_reads');

-- The same guard on history, with a fence. Planned for an empty table, it looked for the next version
-- among all of its author's notes.
CREATE OR REPLACE FUNCTION check_history() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND (OLD.valid_to IS NOT NULL AND OLD.valid_to IS DISTINCT FROM NEW.valid_to
                             OR OLD.private_to IS NOT NULL AND NEW.private_to IS NULL)
    OR NEW.valid_to IS DISTINCT FROM OLD.valid_to AND NOT EXISTS (
        SELECT FROM (SELECT * FROM memory.notes
                     WHERE (tenant, id, version) = (NEW.tenant, NEW.id, NEW.version + 1) OFFSET 0) next
        WHERE valid_from = NEW.valid_to AND valid_from >= NEW.valid_from AND author = NEW.author
          AND (private_to IS NULL OR visibility = 'private' OR valid_to IS NOT NULL))
    OR TG_OP = 'UPDATE' AND NEW.private_to IS DISTINCT FROM OLD.private_to AND NOT EXISTS (
        SELECT FROM memory.notes
        WHERE (tenant, id) = (NEW.tenant, NEW.id) AND version > NEW.version
          AND visibility = 'private')
    THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'permission denied: version %s of %s can be closed or hidden only by a later version',
            NEW.version, NEW.id);
    END IF;
    RETURN NULL;
END $$;
