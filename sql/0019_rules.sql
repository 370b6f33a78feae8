-- Drift, runs that can be undone, renamed files, rules that live in git, and agents' verdicts.

-- Null unless the code of an anchor has changed.
ALTER TABLE checks ADD drift jsonb;

-- There are new kinds of anchor, so the next sync ties every note again, at the commit that it had.
UPDATE checks
SET anchoring = anchoring || '{"is_provisional": true}',
    earlier_head = coalesce(CASE WHEN is_merged THEN anchoring ->> 'baseline' END, earlier_head)
WHERE anchoring IS NOT NULL;
UPDATE sources SET checked_commit = NULL;

-- The import, or the `forget` by filters, that wrote this version.
ALTER TABLE notes ADD run text COLLATE "C";
CREATE INDEX notes_by_run ON notes (run, id) WHERE run IS NOT NULL;

-- The other places at which imports have found a note's text, as after its file was renamed.
CREATE TABLE other_origins (
    tenant     text COLLATE "C" NOT NULL,
    origin     text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    private_to text COLLATE "C",
    PRIMARY KEY (tenant, origin, note)
) PARTITION BY LIST (tenant);
CREATE INDEX other_origins_by_note ON other_origins (note);
CALL wall_off_tenants('other_origins');
CALL wall_off_colleagues('other_origins');
CALL allow('SELECT, INSERT, UPDATE (private_to)', 'other_origins');

-- True if the source's rules files are notes.
ALTER TABLE sources ADD has_rules boolean NOT NULL DEFAULT false;

-- True for a verdict that a member's agent has given. It does not count for the gate.
ALTER TABLE reviews ADD by_agent boolean NOT NULL DEFAULT false;
CALL allow('INSERT (by_agent)', 'reviews');

CALL create_partitions();
