-- A member's review. The member states an intent, and a job with the operator's login checks it and
-- carries it out. So a tenant still cannot write a decision.

CREATE TABLE reviews (
    tenant       text COLLATE "C" NOT NULL,
    id           text COLLATE "C" NOT NULL,
    member       text COLLATE "C" NOT NULL,
    decision     text COLLATE "C" NOT NULL,
    note         text COLLATE "C" NOT NULL,
    action       text NOT NULL CHECK (action IN ('accept', 'reject', 'undo')),
    verdict      text,
    -- It is erased when the job has finished.
    wording      text,
    destination  text,
    requested_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    state        text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'done', 'failed')),
    claimed_at   timestamptz,
    outcome      text,
    PRIMARY KEY (tenant, id)
) PARTITION BY LIST (tenant);
CREATE UNIQUE INDEX reviews_one_queued ON reviews (decision, member, tenant) WHERE state = 'queued';
CREATE INDEX reviews_by_member ON reviews (member, requested_at);
CALL wall_off_tenants('reviews');
CALL allow('SELECT, INSERT (tenant, id, member, decision, note, action, verdict, wording, destination),
            DELETE', 'reviews');
CALL allow('SELECT', 'decisions');

-- A member has only their own reviews, and can take one back only until the job has claimed it.
CREATE PROCEDURE wall_off_reviews(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        DROP POLICY IF EXISTS own_reviews ON %1$s;
        DROP POLICY IF EXISTS unclaimed ON %1$s;
        CREATE POLICY own_reviews ON %1$s AS RESTRICTIVE USING (
            session_user = %2$L OR member = (SELECT current_setting('memory.member', true)));
        CREATE POLICY unclaimed ON %1$s AS RESTRICTIVE FOR DELETE USING (
            session_user = %2$L OR claimed_at IS NULL)
    $sql$, relation, memory.owner_of(relation));
END $$;
CALL wall_off_reviews('reviews');

-- A judge's reason can quote its note, so members see only the decisions on team notes.
CREATE PROCEDURE wall_off_decisions(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        CREATE POLICY on_team_notes ON %s AS RESTRICTIVE USING (
            session_user = %L OR EXISTS (
                SELECT FROM memory.notes n
                WHERE (n.tenant, n.id, n.version) = (decisions.tenant, decisions.note, decisions.version)
                  AND n.private_to IS NULL))
    $sql$, relation, memory.owner_of(relation));
END $$;
CALL wall_off_decisions('decisions');

-- What the last confirmation has cleared, so that undoing it brings the marks back at once.
ALTER TABLE checks ADD set_aside jsonb;

CALL create_partitions();
