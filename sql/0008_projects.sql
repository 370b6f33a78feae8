-- One normal form for project names, and a guard on the history of notes.

-- From here on `project` holds the name's key, by which notes are grouped and filtered, and
-- `project_spelling` the name as it is shown, where that differs. PostgreSQL cannot fold Unicode
-- case, so the migration runner converts the stored names, in this same transaction.
ALTER TABLE notes ADD project_spelling text;
ALTER TABLE summaries ADD project_keys text[] NOT NULL DEFAULT '{}';

-- A tenant may close or hide a version only by adding the version that does so. Otherwise a note
-- could leave searches and histories with no record of who took it away.
CREATE FUNCTION check_history() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND (OLD.valid_to IS NOT NULL AND OLD.valid_to IS DISTINCT FROM NEW.valid_to
                             OR OLD.private_to IS NOT NULL AND NEW.private_to IS NULL)
    OR NEW.valid_to IS DISTINCT FROM OLD.valid_to AND NOT EXISTS (
        SELECT FROM memory.notes
        WHERE (tenant, id, version) = (NEW.tenant, NEW.id, NEW.version + 1)
          AND valid_from = NEW.valid_to AND valid_from >= NEW.valid_from AND author = NEW.author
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

-- The operator is left out, since a restore loads whole tables and then alters them.
DO $$
BEGIN
    EXECUTE format($sql$
        CREATE CONSTRAINT TRIGGER history_is_added AFTER INSERT ON notes
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
        WHEN (session_user <> %1$L AND NEW.valid_to IS NOT NULL) EXECUTE FUNCTION check_history();

        CREATE CONSTRAINT TRIGGER history_is_kept AFTER UPDATE OF valid_to, private_to ON notes
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
        WHEN (session_user <> %1$L) EXECUTE FUNCTION check_history()
    $sql$, owner_of('notes'));
END $$;
