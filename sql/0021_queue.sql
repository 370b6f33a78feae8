-- The review queue has each note once, and each conflict once.

CREATE OR REPLACE VIEW conflicts WITH (security_invoker) AS
    SELECT a.id AS note, b.id AS other
    FROM active_notes a, unnest(a.conflicts_with) named (id), active_notes b
    WHERE a.conflicts_with <> '{}' AND b.id = named.id AND a.id <> ALL (b.distinct_from)
      AND NOT (a.id > b.id AND a.id = ANY (b.conflicts_with));

CREATE OR REPLACE VIEW review_queue WITH (security_invoker) AS
    WITH ranked AS (SELECT * FROM concerns JOIN concern_ranks USING (concern)),
    items AS (
        SELECT rank, note AS item, note, is_second_note FROM ranked
        UNION ALL
        SELECT (SELECT rank FROM concern_ranks WHERE concern = 'proposal'), d.id, d.note, false
        FROM decisions d JOIN active_notes n ON n.id = d.note
        JOIN note_versions judged ON (judged.tenant, judged.id, judged.version) = (d.tenant, d.note, d.version)
        WHERE d.tenant = this_tenant() AND d.state = 'proposed' AND judged.content = n.content
          AND d.note NOT IN (SELECT note FROM ranked WHERE is_a_doubt)),
    weightiest AS (SELECT DISTINCT ON (note) * FROM items ORDER BY note, rank, is_second_note)
    SELECT rank, concern, item, note, n.version, n.project
    FROM weightiest JOIN concern_ranks USING (rank) JOIN notes n ON (n.tenant, n.id) = (this_tenant(), note)
    WHERE NOT is_second_note;
COMMENT ON VIEW review_queue IS
    'What a person works through: each note under its weightiest concern or its proposal, and a conflict once.';

-- A member chooses where a proposal goes among the sources that take promotions.
CALL allow('SELECT (base_branch)', 'sources');
