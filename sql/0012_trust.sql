-- What tells whether a note still holds: its code, the notes that disagree with it, and its readers.

ALTER TABLE notes
    -- Where an import found the text. A changed text from there supersedes the note.
    ADD origin         text COLLATE "C",
    ADD files          text[] NOT NULL DEFAULT '{}',
    ADD branch         text COLLATE "C",
    ADD commit         text,
    -- Which state of the code the text speaks of: `date`, `commit` or `work_tree`.
    ADD basis          text NOT NULL DEFAULT 'date',
    -- When the text was written or last confirmed. Where it is null, `valid_from` stands in.
    ADD asserted_at    timestamptz,
    ADD confirmed_by   text,
    ADD confirmed_at   timestamptz,
    ADD pinned         boolean NOT NULL DEFAULT false,
    ADD expires_at     timestamptz,
    -- One note of a pair names the other. If only one of them is private, it is that one.
    ADD conflicts_with text[] COLLATE "C" NOT NULL DEFAULT '{}',
    ADD distinct_from  text[] COLLATE "C" NOT NULL DEFAULT '{}';

-- Sections that were imported before there were origins are known by their file and first line.
-- It is a digest, since the origin stays when the text is edited or erased.
UPDATE notes n SET origin = encode(sha256(convert_to(concat(
    first.path, '/', first.provenance ->> 'source', '#', split_part(first.content, E'\n', 1)),
    'UTF8')), 'hex')
FROM notes first
WHERE (first.tenant, first.id, first.version) = (n.tenant, n.id, 1)
  AND first.provenance ->> 'source' ~* '\.(md|markdown|mdx|mdc)$';

-- Every search now leaves out what has expired, and still should not touch the table for that.
ALTER TABLE notes DROP CONSTRAINT notes_pkey,
    ADD PRIMARY KEY (tenant, id, version) INCLUDE (revision, bytes, project, private_to, author,
        session_id, occurred_at, created_at, status, review_reason, valid_from, valid_to, expires_at);
DROP INDEX notes_by_time, notes_by_project, notes_by_author;
CREATE INDEX notes_by_time ON notes (occurred_at, created_at, id)
    INCLUDE (tenant, revision, private_to, status, valid_to, expires_at);
CREATE INDEX notes_by_project ON notes (project, occurred_at, created_at, id)
    INCLUDE (tenant, revision, private_to, status, valid_to, expires_at);
CREATE INDEX notes_by_author ON notes (author, occurred_at, created_at, id)
    INCLUDE (tenant, revision, private_to, status, valid_to, expires_at);
CREATE INDEX notes_pinned ON notes (id) WHERE pinned AND valid_to IS NULL;
CREATE INDEX notes_in_conflict ON notes (id) WHERE conflicts_with <> '{}' AND valid_to IS NULL;
CREATE INDEX notes_by_branch ON notes (branch) WHERE branch IS NOT NULL;
CREATE INDEX notes_by_origin ON notes (origin) WHERE origin IS NOT NULL;

-- The key of the project whose notes a source's code is held against, and the commit that was.
ALTER TABLE sources ADD checked_project text COLLATE "C", ADD checked_commit text;
CALL allow('SELECT (checked_project, checked_commit)', 'sources');

-- How a note stands to the code of one source. What an import brought has the empty source.
CREATE TABLE checks (
    tenant       text COLLATE "C" NOT NULL,
    note         text COLLATE "C" NOT NULL,
    source       text COLLATE "C" NOT NULL,
    private_to   text COLLATE "C",
    -- That of the note. A result for an earlier one is dropped.
    asserted_at  timestamptz NOT NULL,
    -- The source's `checked_commit` when the note was written.
    earlier_head text,
    -- The next sync checks the note.
    is_due       boolean NOT NULL DEFAULT true,
    -- Set while the note waits for a push or a merge: when it was last looked at.
    waits_since  timestamptz,
    anchoring    jsonb,
    anchors      jsonb,
    -- Null unless there is a mark.
    stale        jsonb,
    is_merged    boolean NOT NULL DEFAULT false,
    PRIMARY KEY (tenant, note, source)
) PARTITION BY LIST (tenant);
CREATE INDEX checks_due ON checks (source, asserted_at) WHERE is_due;
CREATE INDEX checks_waiting ON checks (source, waits_since) WHERE waits_since IS NOT NULL;
CREATE INDEX checks_stale ON checks (note) WHERE stale IS NOT NULL;

-- The files and folders that a check has found a note to be about.
CREATE TABLE anchors (
    tenant     text COLLATE "C" NOT NULL,
    path       text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    source     text COLLATE "C" NOT NULL,
    private_to text COLLATE "C",
    PRIMARY KEY (tenant, path, note, source)
) PARTITION BY LIST (tenant);
CREATE INDEX anchors_by_note ON anchors (note);

-- Pairs of notes that seem to speak of the same thing. `newer` is the later of the two.
CREATE TABLE twins (
    tenant     text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    newer      text COLLATE "C" NOT NULL,
    private_to text COLLATE "C",
    PRIMARY KEY (tenant, note, newer)
) PARTITION BY LIST (tenant);
CREATE INDEX twins_by_newer ON twins (newer);

-- Each member's latest rating of a note. It counts while the note has the same `asserted_at`.
CREATE TABLE ratings (
    tenant      text COLLATE "C" NOT NULL,
    note        text COLLATE "C" NOT NULL,
    -- Counts that an import brought stand under a space and the rating, which is no member's name.
    member      text COLLATE "C" NOT NULL,
    private_to  text COLLATE "C",
    asserted_at timestamptz NOT NULL,
    rating      text COLLATE "C" NOT NULL,
    votes       integer NOT NULL DEFAULT 1,
    reason      text,
    PRIMARY KEY (tenant, note, member)
) PARTITION BY LIST (tenant);
CREATE INDEX ratings_wrong ON ratings (note) WHERE rating = 'wrong';

-- The days, in UTC, on which a member read a note by its id or found it helpful.
CREATE TABLE uses (
    tenant     text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    member     text COLLATE "C" NOT NULL,
    private_to text COLLATE "C",
    day        date NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')::date,
    PRIMARY KEY (tenant, note, member, day)
) PARTITION BY LIST (tenant);
CREATE INDEX uses_by_day ON uses (day);

DO $$
DECLARE
    walled regclass;
BEGIN
    FOREACH walled IN ARRAY '{checks, anchors, twins, ratings, uses}'::regclass[] LOOP
        CALL wall_off_tenants(walled);
        CALL wall_off_colleagues(walled);
    END LOOP;
END $$;
CALL allow('SELECT, INSERT, UPDATE, DELETE', 'checks');
CALL allow('SELECT, INSERT, UPDATE (private_to), DELETE', 'anchors');
CALL allow('SELECT, INSERT, UPDATE (private_to), DELETE', 'twins');
CALL allow('SELECT, INSERT, UPDATE (private_to, asserted_at, rating, reason)', 'ratings');
-- Members cannot tell who has read a note.
CALL allow('SELECT (tenant, note, private_to, day), INSERT, UPDATE (private_to)', 'uses');

-- To appear in a search used to count as use, and the searches from that time go on counting.
ALTER TABLE recall_events ADD is_use boolean NOT NULL DEFAULT true;
CREATE OR REPLACE VIEW recalls WITH (security_barrier) AS
    SELECT tenant, at, request_id, member, recalled, shown, missed, query, is_use
    FROM recall_events
    WHERE tenant = (SELECT name FROM tenants WHERE login = session_user)
      AND member = current_setting('memory.member', true)
    WITH CHECK OPTION;
CALL allow('INSERT (is_use)', 'recalls');

-- The worker finds the twins among the notes that are already there.
CALL create_partitions();
INSERT INTO jobs (tenant, kind, subject)
SELECT name, 'twins', '' FROM tenants WHERE EXISTS (SELECT FROM notes WHERE tenant = name);

-- The keyword index now has the paths and names that a note mentions. The server fills it again
-- from the stored texts, in this same transaction.
TRUNCATE postings, section_postings;
