-- The knowledge base. The operator's `docs sync` writes it, and tenants only read.

CREATE TABLE sources (
    tenant      text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    folder      text NOT NULL,
    -- The uid that owned the folder when it was added. Files are read, and git is run, as that.
    owner       bigint NOT NULL,
    project     text COLLATE "C" NOT NULL,
    fetches     boolean NOT NULL,
    -- If it takes promotions, the branch that they are for.
    base_branch text,
    synced_at   timestamptz,
    PRIMARY KEY (tenant, name)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('sources');
CALL allow('SELECT (tenant, name, project, synced_at)', 'sources');

CREATE TABLE documents (
    tenant text COLLATE "C" NOT NULL,
    path   text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    -- Equal as long as the file has not been touched, and as long as its text is the same.
    stamp  text NOT NULL,
    digest text NOT NULL,
    PRIMARY KEY (tenant, path, source)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('documents');
CALL allow('SELECT', 'documents');

-- In order, a document's sections are its whole text.
CREATE TABLE sections (
    tenant     text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    -- A section is replaced and never edited.
    revision   integer NOT NULL CHECK (revision = 1),
    source     text COLLATE "C" NOT NULL,
    path       text COLLATE "C" NOT NULL,
    place      integer NOT NULL,
    project    text COLLATE "C" NOT NULL,
    kind       text NOT NULL CHECK (kind IN ('guide', 'code')),
    -- Its heading or item, after those that it stands under.
    trail      text[] NOT NULL,
    start_line integer NOT NULL,
    content    text NOT NULL,
    bytes      integer NOT NULL,
    -- Over all that its vectors are made from, so a section that has moved keeps them.
    digest     text COLLATE "C" NOT NULL,
    -- The documents that it links to.
    links      text[] NOT NULL,
    PRIMARY KEY (tenant, id) INCLUDE (revision, source, path, project, kind, bytes)
) PARTITION BY LIST (tenant);
CREATE INDEX sections_by_document ON sections (path, source, place);
CREATE INDEX sections_by_digest ON sections (digest, tenant);
CALL wall_off_tenants('sections');
CALL allow('SELECT', 'sections');

-- The sections' index has the shape of the notes', so the same statements search either.
-- Here `note` is a section's id, and nothing is private.
CREATE TABLE section_postings (LIKE postings INCLUDING INDEXES) PARTITION BY LIST (tenant);
CREATE INDEX section_postings_by_section ON section_postings (note);
CALL wall_off_tenants('section_postings');
CALL wall_off_colleagues('section_postings');
CALL allow('SELECT', 'section_postings');

CREATE TABLE section_passages (LIKE passages, PRIMARY KEY (tenant, note, revision, model, start_byte))
    PARTITION BY LIST (tenant);
CALL wall_off_tenants('section_passages');
CALL wall_off_colleagues('section_passages');
CALL allow('SELECT, INSERT', 'section_passages');

CREATE TABLE section_backlog (LIKE backlog INCLUDING INDEXES) PARTITION BY LIST (tenant);
CALL wall_off_tenants('section_backlog');
CALL wall_off_colleagues('section_backlog');
CALL allow('SELECT, DELETE', 'section_backlog');

DO $$
DECLARE
    model record;
BEGIN
    FOR model IN SELECT id, dimension FROM models LOOP
        EXECUTE format('CREATE INDEX section_passages_of_model_%1$s ON section_passages
                        USING hnsw ((embedding::halfvec(%2$s)) halfvec_ip_ops) WHERE model = %1$s',
                       model.id, model.dimension);
    END LOOP;
END $$;

-- The operator's changes to a tenant's notes go on the same record.
CREATE OR REPLACE VIEW audit WITH (security_barrier) AS
    SELECT tenant, request_id, member, door, address, tool, arguments_hash, affected, duration_ms,
           status
    FROM audit_events
    WHERE tenant = (SELECT name FROM tenants WHERE login = session_user) OR session_user = (
        SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'memory')
    WITH CHECK OPTION;

-- A search that found nothing, and its text if the operator has opted in.
ALTER TABLE recall_events ADD missed boolean NOT NULL DEFAULT false, ADD query text;
CREATE OR REPLACE VIEW recalls WITH (security_barrier) AS
    SELECT tenant, at, request_id, member, recalled, shown, missed, query
    FROM recall_events
    WHERE tenant = (SELECT name FROM tenants WHERE login = session_user)
      AND member = current_setting('memory.member', true)
    WITH CHECK OPTION;
CALL allow('INSERT (missed, query)', 'recalls');
