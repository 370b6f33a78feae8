-- Sessions and their summaries, and where imported notes came from.

-- One row for a session's team notes and one for its private ones, so the two never meet. Each is
-- also the job that summarises them.
CREATE TABLE sessions (
    tenant     text COLLATE "C" NOT NULL,
    author     text COLLATE "C" NOT NULL,
    session_id text COLLATE "C" NOT NULL,
    visibility text NOT NULL,
    private_to text COLLATE "C",
    state      text NOT NULL CHECK (state IN ('open', 'queued', 'running', 'done', 'failed')),
    -- While open, its last write; while queued, its turn; while running, the end of the lease.
    due_at     timestamptz NOT NULL,
    lease      text,
    attempts   integer NOT NULL,
    PRIMARY KEY (tenant, author, session_id, visibility),
    CHECK (private_to IS NOT DISTINCT FROM CASE visibility WHEN 'private' THEN author END)
) PARTITION BY LIST (tenant);
CREATE INDEX sessions_unfinished ON sessions (due_at) WHERE state IN ('open', 'queued', 'running');
CALL wall_off_tenants('sessions');
CALL wall_off_colleagues('sessions');
CALL allow('SELECT, INSERT, UPDATE (state, due_at, lease, attempts)', 'sessions');

-- Derived from notes, and made again when one of them changes.
CREATE TABLE summaries (
    tenant     text COLLATE "C" NOT NULL,
    author     text COLLATE "C" NOT NULL,
    session_id text COLLATE "C" NOT NULL,
    visibility text NOT NULL,
    private_to text COLLATE "C",
    id         text COLLATE "C" NOT NULL,
    title      text NOT NULL,
    text       text NOT NULL,
    category   text NOT NULL,
    -- The chat model that wrote it. Without one, it is made of the notes' own sentences.
    model      text,
    projects   text[] NOT NULL,
    authors    text[] NOT NULL,
    notes      text[] NOT NULL,
    terms      text[] NOT NULL,
    started_at timestamptz NOT NULL,
    ended_at   timestamptz NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (tenant, author, session_id, visibility),
    CHECK (private_to IS NOT DISTINCT FROM CASE visibility WHEN 'private' THEN author END)
) PARTITION BY LIST (tenant);
CREATE INDEX summaries_by_time ON summaries (ended_at, id);
CALL wall_off_tenants('summaries');
CALL wall_off_colleagues('summaries');
CALL allow('SELECT, INSERT, DELETE', 'summaries');

-- What an imported file claims of a note. Nothing is decided by it.
ALTER TABLE notes ADD provenance jsonb;
