-- Running counts of notes, so that no call has to add up a whole store.

-- A count is the sum of the rows that agree in all other columns. It has several only after writers
-- have changed it at the same time.
CREATE TABLE tallies (
    tenant     text COLLATE "C" NOT NULL,
    project    text COLLATE "C" NOT NULL,
    private_to text COLLATE "C",
    status     text NOT NULL,
    -- The notes have a `review_reason`, and are active or superseded by a section.
    is_flagged boolean NOT NULL,
    notes      bigint NOT NULL
);
CREATE INDEX tallies_by_project ON tallies (tenant, project);
CALL wall_off_tenants('tallies');
CALL wall_off_colleagues('tallies');
-- The triggers have the rights of whoever writes a note, and locking a row takes that to update it.
CALL allow('SELECT, INSERT, UPDATE (notes), DELETE', 'tallies');

-- Adds the present versions among the `changed` rows to the tallies, times the trigger's argument.
-- It merges the rows of a count that no other writer holds, and so never waits for one.
CREATE FUNCTION keep_tallies() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    change memory.tallies;
BEGIN
    FOR change IN
        SELECT tenant, project, private_to, status,
               review_reason IS NOT NULL
                   AND (status = 'active' OR status = 'superseded' AND superseded_by ^@ 'd') IS TRUE,
               count(*) * TG_ARGV[0]::int
        FROM changed WHERE valid_to IS NULL GROUP BY 1, 2, 3, 4, 5
    LOOP
        WITH merged AS (
            DELETE FROM memory.tallies WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM memory.tallies
                WHERE (tenant, project, status, is_flagged)
                      = (change.tenant, change.project, change.status, change.is_flagged)
                  AND private_to IS NOT DISTINCT FROM change.private_to
                FOR UPDATE SKIP LOCKED))
            RETURNING notes)
        INSERT INTO memory.tallies
        SELECT change.tenant, change.project, change.private_to, change.status, change.is_flagged, total
        FROM (SELECT change.notes + coalesce(sum(notes), 0) AS total FROM merged) t WHERE total <> 0;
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

INSERT INTO tallies
SELECT tenant, project, private_to, status,
       review_reason IS NOT NULL
           AND (status = 'active' OR status = 'superseded' AND superseded_by ^@ 'd') IS TRUE,
       count(*)
FROM notes WHERE valid_to IS NULL GROUP BY 1, 2, 3, 4, 5;

-- These give what a tally cannot: a project's latest change, and the notes that time has ended. The
-- first has its own spelling of `valid_to IS NULL`, so that no other statement's plan can choose it.
CREATE INDEX notes_by_change ON notes (project, valid_from)
    WHERE status = 'active' AND num_nulls(valid_to) = 1;
CREATE INDEX notes_by_expiry ON notes (project, expires_at) WHERE expires_at IS NOT NULL;
