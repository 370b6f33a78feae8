-- Handoffs, and the record of what the hooks have told.

-- True for unfinished work on the note's branch.
ALTER TABLE notes ADD handoff boolean NOT NULL DEFAULT false;
CREATE INDEX notes_that_are_handoffs ON notes (project, branch)
    WHERE handoff AND valid_to IS NULL AND status = 'active';

-- Which note a hook told to which session. A row without an outcome is the telling itself, and a
-- row with one says what followed.
CREATE TABLE told_events (
    tenant     text COLLATE "C" NOT NULL,
    member     text COLLATE "C" NOT NULL,
    session_id text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    reason     text COLLATE "C" NOT NULL,
    outcome    text COLLATE "C" NOT NULL,
    version    integer NOT NULL,
    hook       text NOT NULL,
    at         timestamptz NOT NULL,
    PRIMARY KEY (tenant, member, session_id, note, reason, outcome)
);
CALL wall_off_tenants('told_events');

-- Like the other events it has no grants. A member reaches their own rows, through this view.
CREATE VIEW tellings WITH (security_barrier) AS
    SELECT * FROM told_events
    WHERE tenant = (SELECT name FROM tenants
                    WHERE login = regexp_replace(session_user, ':ro$', '')::name)
      AND member = current_setting('memory.member', true)
    WITH CHECK OPTION;
CALL allow('SELECT, INSERT', 'tellings');

-- What the team sees of that record: counts for each version of a note and each day. They name no
-- member and no session.
CREATE TABLE effects (
    tenant     text COLLATE "C" NOT NULL,
    note       text COLLATE "C" NOT NULL,
    version    integer NOT NULL,
    private_to text COLLATE "C",
    day        date NOT NULL,
    -- Sessions that were told it outside a brief, and those of them in which a command or an error
    -- was the reason.
    told       integer NOT NULL DEFAULT 0,
    fired      integer NOT NULL DEFAULT 0,
    heeded     integer NOT NULL DEFAULT 0,
    fixed      integer NOT NULL DEFAULT 0,
    ignored    integer NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, note, version, day)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('effects');
CALL wall_off_colleagues('effects');
CALL allow('SELECT, INSERT, UPDATE (private_to, told, fired, heeded, fixed, ignored), DELETE', 'effects');
CALL create_partitions();
