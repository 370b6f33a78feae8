-- What the reconciler proposed and what became of it. Only the operator writes here, so a tenant
-- can neither forge a promotion nor open the gate.

CREATE TABLE decisions (
    tenant     text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    run        text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL,
    -- The version that was judged. Its text stays in `notes`, where `purge` reaches it.
    note       text COLLATE "C" NOT NULL,
    version    integer NOT NULL,
    -- The model and prompt, or `similarity`, and its verdict. A guessed project has `review` and none.
    judge      text NOT NULL,
    verdict    text,
    evidence   jsonb NOT NULL,
    -- The closest section, as it then stood.
    section    jsonb,
    state      text NOT NULL
        CHECK (state IN ('proposed', 'applying', 'applied', 'rejected', 'undoing', 'undone')),
    -- What was done, which a person may have chosen over the verdict.
    action     text,
    -- Absent for an unattended decision.
    decided_by text,
    decided_at timestamptz,
    -- A person said so of this very proposal, so it measures the judge.
    is_reviewed boolean NOT NULL,
    promotion  jsonb,
    PRIMARY KEY (tenant, id)
) PARTITION BY LIST (tenant);
CREATE UNIQUE INDEX decisions_one_proposal ON decisions (note, tenant) WHERE state = 'proposed';
CREATE INDEX decisions_by_note ON decisions (note);
CALL wall_off_tenants('decisions');
CALL allow('SELECT (tenant, note, version, section, state, action, promotion)', 'decisions');

-- The last measurement of each judge.
CREATE TABLE gates (
    tenant      text COLLATE "C" NOT NULL,
    judge       text COLLATE "C" NOT NULL,
    measured_at timestamptz NOT NULL,
    agreed      integer NOT NULL,
    cases       integer NOT NULL,
    -- Its verdicts on what the team had reviewed by then, by decision.
    verdicts    jsonb NOT NULL,
    PRIMARY KEY (tenant, judge)
) PARTITION BY LIST (tenant);
CALL wall_off_tenants('gates');
