-- When a note applies, and which entries are only archived.

ALTER TABLE notes
    -- `when`, `globs`, `commands`, `errors` and `guard`. Null if it has none.
    ADD triggers jsonb,
    -- True for what came in by the bucket. It is searched, and is not told unasked.
    ADD archived boolean NOT NULL DEFAULT false,
    -- The session of the import that stored it. Two notes of one import never mark each other as newer.
    ADD import_session text;

-- The counts tell the archive apart.
ALTER TABLE tallies ADD archived boolean NOT NULL DEFAULT false;
CREATE OR REPLACE FUNCTION keep_tallies() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    change memory.tallies;
BEGIN
    FOR change IN
        SELECT tenant, project, private_to, status,
               review_reason IS NOT NULL
                   AND (status = 'active' OR status = 'superseded' AND superseded_by ^@ 'd') IS TRUE,
               count(*) * TG_ARGV[0]::int, archived
        FROM changed WHERE valid_to IS NULL GROUP BY 1, 2, 3, 4, 5, 7
    LOOP
        WITH merged AS (
            DELETE FROM memory.tallies WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM memory.tallies
                WHERE (tenant, project, status, is_flagged, archived)
                      = (change.tenant, change.project, change.status, change.is_flagged,
                         change.archived)
                  AND private_to IS NOT DISTINCT FROM change.private_to
                FOR UPDATE SKIP LOCKED))
            RETURNING notes)
        INSERT INTO memory.tallies
        SELECT change.tenant, change.project, change.private_to, change.status, change.is_flagged,
               total, change.archived
        FROM (SELECT change.notes + coalesce(sum(notes), 0) AS total FROM merged) t WHERE total <> 0;
    END LOOP;
    RETURN NULL;
END $$;

-- Which import brought a stored note is not known, so they all count as one.
UPDATE notes SET import_session = '' WHERE provenance IS NOT NULL OR origin IS NOT NULL;

-- Commit messages, captured turns and the prose of Markdown files are archived, up to the version in
-- which someone edited, confirmed or pinned them. A helpful rating makes every version a note.
--
-- The origin of a Markdown file's text is its path, a hash of its heading and a number. The hash
-- e3b0c44298fc1c14 is that of no heading, which a topic of an agent's memory has. An older origin has
-- no path, so only the file's name is known. What is in doubt stays a note.
WITH first AS (
    SELECT *, lower(substring(origin FROM '^(.*)#[0-9a-f]{16}#\d+$')) AS file
    FROM notes WHERE version = 1),
decision_records AS (
    SELECT DISTINCT tenant, file FROM first
    WHERE file IS NOT NULL AND split_part(content, E'\n', 1) ~* '(^|> )decision( outcome)?$'),
bulk AS (
    SELECT * FROM first f
    WHERE ('captured' = ANY (tags)
           OR origin ^@ 'git:'
           OR origin IS NOT NULL
              AND provenance ->> 'source' ~* '^(readme|changelog|changes|history|news)\.'
           OR origin !~ '#e3b0c44298fc1c14#\d+$'
              AND (tenant, file) NOT IN (TABLE decision_records)
              AND file !~ ('(^|[^a-z])(agents?|claude|gemini|instructions|(cline)?rules|steering'
                           '|cursor|windsurf|memory|memories|notes|lessons|learnings|gotchas'
                           '|conventions|adrs?|decisions?)([^a-z]|$)|\.mdc$|(^|/)\d{3,4}-[a-z]'))
      AND NOT EXISTS (SELECT FROM ratings r
                      WHERE (r.tenant, r.note, r.rating) = (f.tenant, f.id, 'helpful')))
UPDATE notes n SET archived = true FROM bulk b
WHERE (n.tenant, n.id) = (b.tenant, b.id) AND NOT EXISTS (
    SELECT FROM notes v
    WHERE (v.tenant, v.id) = (n.tenant, n.id) AND v.version <= n.version
      AND (v.pinned OR v.confirmed_at IS NOT NULL
           OR (v.content, v.tags, v.files) <> (b.content, b.tags, b.files)));

-- The brief and the hooks read a project's notes without passing over its archive.
CREATE INDEX notes_outside_the_archive ON notes (project, occurred_at, created_at, id)
    INCLUDE (tenant, version, revision, private_to, status, valid_to, expires_at) WHERE NOT archived;
CREATE INDEX notes_with_patterns ON notes (project)
    WHERE triggers ?| '{globs,commands,errors}' AND valid_to IS NULL;

-- The marks of a newer note went by likeness alone. The worker finds those that have evidence.
DELETE FROM twins;
CALL create_partitions();
INSERT INTO jobs (tenant, kind, subject)
SELECT name, 'twins', '' FROM tenants WHERE EXISTS (SELECT FROM notes WHERE tenant = name)
ON CONFLICT DO NOTHING;
