-- One table of links, sections that outlast a sync, and a wall between curators and private notes.

-- The operator's login sees private notes for backups and purges, but not in a transaction that
-- sets `memory.curator`, as every one does that tends documentation and decisions.
CREATE OR REPLACE PROCEDURE wall_off_colleagues(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($policy$
        DROP POLICY IF EXISTS private_wall ON %1$s;
        CREATE POLICY private_wall ON %1$s AS RESTRICTIVE USING (
            private_to IS NULL
            OR private_to = (SELECT current_setting('memory.member', true))
            OR (SELECT current_setting('memory.worker', true) = 'on' OR session_user = %2$L
                       AND current_setting('memory.curator', true) IS DISTINCT FROM 'on'))
    $policy$, relation, memory.owner_of(relation));
END $$;

DO $$
DECLARE
    walled regclass;
BEGIN
    FOR walled IN SELECT polrelid FROM pg_policy JOIN pg_class c ON c.oid = polrelid
                  WHERE polname = 'private_wall' AND relnamespace = 'memory'::regnamespace
    LOOP
        CALL wall_off_colleagues(walled);
    END LOOP;
END $$;

-- A section keeps its id when its text changes, and gets a new revision for its new vectors.
ALTER TABLE sections DROP CONSTRAINT sections_revision_check;

-- Ties a note or a section to another, or to a document, which is named as `source/path`.
CREATE TABLE links (
    tenant     text COLLATE "C" NOT NULL,
    origin     text COLLATE "C" NOT NULL,
    relation   text COLLATE "C" NOT NULL,
    target     text COLLATE "C" NOT NULL,
    -- The origin's version or revision when the link was made. It holds while the text is the same.
    version    integer NOT NULL,
    private_to text COLLATE "C",
    PRIMARY KEY (tenant, origin, relation, target, version)
) PARTITION BY LIST (tenant);
CREATE INDEX links_by_target ON links (target, relation);
CALL wall_off_tenants('links');
CALL wall_off_colleagues('links');
CALL allow('SELECT, UPDATE (private_to)', 'links');
CALL create_partitions();

INSERT INTO links
SELECT DISTINCT tenant, id, 'links_to', source || '/' || target, revision, NULL
FROM sections, unnest(links) target WHERE octet_length(target) <= 1024;
ALTER TABLE sections DROP links;

-- A decision has the section as it stood, whose id a sync may have replaced since.
INSERT INTO links
SELECT DISTINCT d.tenant, d.note,
       CASE action WHEN 'new' THEN 'promoted_to' WHEN 'documented' THEN 'documented_in'
                   ELSE 'superseded_by' END,
       t.target, d.version, n.private_to
FROM decisions d JOIN notes n ON (n.tenant, n.id, n.version) = (d.tenant, d.note, d.version),
LATERAL (SELECT CASE action WHEN 'new' THEN (promotion ->> 'source') || '/' || (promotion ->> 'path')
                ELSE (SELECT s.id FROM sections s
                      WHERE s.tenant = d.tenant AND s.source = section ->> 'source'
                        AND (s.content = section ->> 'content' OR s.path = section ->> 'path'
                             AND to_jsonb(s.trail[:jsonb_array_length(section -> 'trail')])
                               = section -> 'trail')
                      ORDER BY s.content = section ->> 'content' DESC,
                               s.path = section ->> 'path' DESC, s.place
                      LIMIT 1) END) t (target)
WHERE state = 'applied' AND action <> 'transient' AND t.target IS NOT NULL;

-- Members read the links, and have no more need of the decisions.
DO $$
BEGIN
    EXECUTE format('REVOKE ALL ON decisions FROM %I',
                   regexp_replace(owner_of('decisions'), '__owner$', ''));
END $$;
