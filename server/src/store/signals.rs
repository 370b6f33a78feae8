//! The SQL that gives a note its [`Signals`](crate::domain::signals::Signals), and that finds the
//! notes which are in doubt.

use std::sync::LazyLock;

use super::effects::{EFFECTS_OF_A_NOTE, IGNORED};
use super::exposure::{EXPOSED, exposed};

/// True of a present version, under this alias, that is active and has not expired.
pub fn holds(alias: &str) -> String {
    format!(
        "{alias}.tenant = :tenant AND {alias}.valid_to IS NULL AND {alias}.status = 'active'
         AND ({alias}.expires_at IS NULL OR {alias}.expires_at > now())"
    )
}

/// Each open conflict once, as `one` and `other`. `condition` is on `a.id` and `named.id`.
pub fn conflicts(condition: &str) -> String {
    format!(
        "SELECT a.id AS one, b.id AS other FROM notes a, unnest(a.conflicts_with) named (id),
         LATERAL (SELECT id FROM notes b WHERE b.id = named.id AND {} AND {condition}
                    AND a.id <> ALL (b.distinct_from) OFFSET 0) b
         WHERE a.conflicts_with <> '{{}}' AND {}",
        holds("b"),
        holds("a")
    )
}

/// The column `signals` of a note `n`, as JSON.
pub static SIGNALS: LazyLock<String> = LazyLock::new(|| {
    let ratings = "FROM ratings r WHERE r.tenant = :tenant AND r.note = n.id
                     AND r.text_version = n.text_version";
    format!(
        "CASE WHEN n.valid_to IS NULL THEN jsonb_strip_nulls(jsonb_build_object(
             'checks', (SELECT jsonb_agg(jsonb_build_object('anchoring', anchoring,
                                   'anchors', anchors, 'stale', stale, 'drift', drift,
                                   'is_merged', is_merged)
                               ORDER BY c.source)
                        FROM checks c WHERE c.tenant = :tenant AND c.note = n.id),
             'author_name', {},
             'ratings', (SELECT jsonb_object_agg(rating, votes)
                         FROM (SELECT rating, count(*) AS votes {ratings}
                               GROUP BY rating) r),
             'objection', (SELECT max(reason) FILTER (WHERE rating = 'wrong') {ratings}),
             'conflicts', (SELECT jsonb_agg(DISTINCT CASE one WHEN n.id THEN other ELSE one END)
                           FROM ({}) pairs),
             'exposes', (SELECT min(predecessor) FROM ({}) e WHERE e.tenant = :tenant),
             'newer', (SELECT jsonb_agg(id) FROM (
                           SELECT l.id FROM twins t,
                           LATERAL (SELECT id, project, occurred_at FROM notes l
                                    WHERE l.id = t.newer AND NOT l.archived AND {}
                                      AND n.id <> ALL (l.distinct_from) OFFSET 0) l
                           WHERE t.tenant = :tenant AND t.note = n.id AND n.status = 'active'
                             AND NOT n.archived AND l.project = n.project AND t.newer <> ALL (n.distinct_from)
                           ORDER BY l.occurred_at DESC LIMIT 5) l)))
             || coalesce(({}), '{{}}')
         END AS signals",
        super::people::name_of("n.author"),
        conflicts("n.id IN (a.id, named.id)"),
        exposed("= n.id"),
        holds("l"),
        *EFFECTS_OF_A_NOTE,
    )
});

/// The ids of the notes that have a mark.
pub const STALE: &str = "SELECT note FROM checks WHERE tenant = :tenant AND stale IS NOT NULL";

/// Those of them that wait for a person. An entry of the archive describes the code of its own day,
/// so it keeps its mark and is not reviewed.
pub static OUTDATED: LazyLock<String> = LazyLock::new(|| {
    format!(
        "{STALE} AND (SELECT NOT archived FROM notes
                      WHERE tenant = :tenant AND id = checks.note AND valid_to IS NULL)"
    )
});

/// The ids of the notes whose present text is rated wrong.
pub const RATED_WRONG: &str =
    "SELECT note FROM ratings r WHERE tenant = :tenant AND rating = 'wrong'
    AND text_version = (SELECT text_version FROM notes
                        WHERE tenant = :tenant AND id = r.note AND valid_to IS NULL)";

/// The ids of the notes that are outdated, in conflict, rated wrong, ignored or exposed.
pub static DOUBTED: LazyLock<String> = LazyLock::new(|| {
    format!(
        "{}
         UNION ALL SELECT unnest(ARRAY[one, other]) FROM ({}) pairs
         UNION ALL {RATED_WRONG}
         UNION ALL {}
         UNION ALL SELECT note FROM ({}) e WHERE tenant = :tenant",
        *OUTDATED,
        conflicts("true"),
        *IGNORED,
        *EXPOSED
    )
});
