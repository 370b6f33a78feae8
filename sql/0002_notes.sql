-- Notes with their history, and what is derived from them for search.

-- One row per version. Tenants can close a version and hide it, but never rewrite or delete it.
CREATE TABLE notes (
    tenant        text COLLATE "C" NOT NULL,
    id            text COLLATE "C" NOT NULL,
    version       integer NOT NULL,
    -- The version whose postings and passages stand for this one too.
    revision      integer NOT NULL,
    content       text NOT NULL,
    bytes         integer NOT NULL,
    -- SHA-256 over the content, the project and who may see it: equal for duplicates.
    digest        bytea NOT NULL,
    project       text COLLATE "C" NOT NULL,
    scope_source  text NOT NULL,
    -- Where the writer said they were, kept so that a guessed project can be reviewed.
    path          text,
    repo          text,
    tags          text[] NOT NULL,
    -- As this version was written. `private_to` is who may see it now.
    visibility    text NOT NULL CHECK (visibility IN ('team', 'private')),
    private_to    text COLLATE "C" CHECK (private_to = author),
    author        text COLLATE "C" NOT NULL,
    source        text NOT NULL,
    session_id    text COLLATE "C" NOT NULL,
    occurred_at   timestamptz NOT NULL,
    created_at    timestamptz NOT NULL,
    status        text NOT NULL CHECK (status IN ('active', 'superseded', 'forgotten')),
    superseded_by text COLLATE "C",
    review_reason text,
    change        text NOT NULL,
    change_reason text,
    changed_by    text COLLATE "C" NOT NULL,
    valid_from    timestamptz NOT NULL,
    valid_to      timestamptz,
    -- With all that a search filters and ranks by, so that only its results touch the table.
    PRIMARY KEY (tenant, id, version) INCLUDE (revision, bytes, project, private_to, author,
        session_id, occurred_at, created_at, status, review_reason, valid_from, valid_to),
    CHECK (visibility = 'team' OR private_to IS NOT NULL)
) PARTITION BY LIST (tenant);

-- Decides the race between identical writes. Edits may make two notes equal, so only first
-- versions count.
CREATE UNIQUE INDEX notes_first_of_its_kind ON notes (digest, tenant)
    WHERE version = 1 AND valid_to IS NULL;
-- Without the tenant, a young table's plan would also read the whole primary key at each look-up.
CREATE INDEX notes_by_digest ON notes (digest, tenant);
CREATE INDEX notes_by_time ON notes (occurred_at, created_at, id)
    INCLUDE (tenant, revision, private_to, status, valid_to);
CREATE INDEX notes_by_project ON notes (project, occurred_at, created_at, id)
    INCLUDE (tenant, revision, private_to, status, valid_to);
CREATE INDEX notes_by_author ON notes (author, occurred_at, created_at, id)
    INCLUDE (tenant, revision, private_to, status, valid_to);
CREATE INDEX notes_by_session ON notes (session_id, author, created_at);
CREATE INDEX notes_by_successor ON notes (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX notes_retired ON notes (status) WHERE status <> 'active';
CREATE INDEX notes_in_review ON notes (occurred_at) WHERE review_reason IS NOT NULL;
CALL wall_off_tenants('notes');
CALL wall_off_colleagues('notes');
CALL allow('SELECT, INSERT, UPDATE (valid_to, private_to)', 'notes');

-- The keyword index. It is a B-tree, because under row-level security the planner uses only
-- leakproof operators, which rules out GIN. Every revision has the empty term, and `#tag` per tag.
CREATE TABLE postings (
    tenant     text COLLATE "C" NOT NULL,
    term       text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    revision   integer NOT NULL,
    frequency  integer NOT NULL,
    -- The words in the whole note, repeated here so that BM25 needs no second table.
    length     integer NOT NULL,
    private_to text COLLATE "C",
    PRIMARY KEY (tenant, term, note, revision) INCLUDE (frequency, length, private_to)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('postings');
CALL wall_off_colleagues('postings');
CALL allow('SELECT, INSERT, UPDATE (private_to)', 'postings');

CREATE TABLE models (
    id         smallint PRIMARY KEY,
    identity   text NOT NULL UNIQUE,
    dimension  integer NOT NULL,
    is_current boolean NOT NULL
);
CREATE UNIQUE INDEX models_one_current ON models (is_current) WHERE is_current;
CALL lock_down('models');
CREATE POLICY readable ON models FOR SELECT USING (true);
CALL allow('SELECT', 'models');

-- Vectors of unit length. Each model gets an HNSW index of its own when it is pinned.
CREATE TABLE passages (
    tenant     text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    revision   integer NOT NULL,
    model      smallint NOT NULL,
    start_byte integer NOT NULL,
    embedding  halfvec NOT NULL,
    private_to text COLLATE "C",
    PRIMARY KEY (tenant, note, revision, model, start_byte)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('passages');
CALL wall_off_colleagues('passages');
CALL allow('SELECT, INSERT, UPDATE (private_to)', 'passages');

-- Revisions that still lack their vectors.
CREATE TABLE backlog (
    tenant     text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    revision   integer NOT NULL,
    private_to text COLLATE "C",
    PRIMARY KEY (tenant, note, revision)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('backlog');
CALL wall_off_colleagues('backlog');
CALL allow('SELECT, INSERT, UPDATE (private_to), DELETE', 'backlog');

-- The operator's map from path globs and git remotes to projects.
CREATE TABLE routes (
    tenant  text COLLATE "C" NOT NULL,
    kind    text NOT NULL CHECK (kind IN ('path', 'remote')),
    pattern text NOT NULL,
    project text NOT NULL,
    PRIMARY KEY (tenant, kind, pattern)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('routes');
CALL allow('SELECT', 'routes');
