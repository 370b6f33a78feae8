-- Where each promoted note was committed, so that its bullet can be taken back later. A row outlives
-- its source, its decision and its note. It holds none of the note's text, and only the operator
-- reads it.

CREATE TABLE bullets (
    tenant      text COLLATE "C" NOT NULL,
    decision    text COLLATE "C" NOT NULL,
    run         text COLLATE "C" NOT NULL,
    note        text COLLATE "C" NOT NULL,
    version     integer NOT NULL,
    -- The source as it stood then. Only its name is known if it was removed before this table
    -- existed.
    source      text COLLATE "C" NOT NULL,
    folder      text,
    owner       bigint,
    base_branch text,
    -- Whether that version's text has been erased from `notes`.
    is_erased   boolean NOT NULL DEFAULT false,
    -- A commit, path and line number at which git can give the erased text again. After a squash,
    -- nothing else leads to it.
    location    jsonb,
    PRIMARY KEY (tenant, decision)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('bullets');
CALL create_partitions();

INSERT INTO bullets (tenant, decision, run, note, version, source, folder, owner, base_branch)
SELECT d.tenant, d.id, d.run, d.note, d.version, d.promotion ->> 'source', s.folder, s.owner,
       s.base_branch
FROM decisions d LEFT JOIN sources s ON (s.tenant, s.name) = (d.tenant, d.promotion ->> 'source')
WHERE d.action = 'new' AND d.promotion ->> 'source' IS NOT NULL
  AND (d.state = 'applying' OR d.promotion ->> 'commit' IS NOT NULL);
