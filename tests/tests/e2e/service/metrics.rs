//! `metrics`.

use agent_memory_tests::{LocalTeam, Tenants};
use serde_json::json;

#[test]
fn each_call_is_counted_once_and_no_label_holds_a_users_text() {
    let team = LocalTeam::start();
    // The store is a copy that has an older call. Once that is added up, the calls that this test
    // dates back would come before it, and count as added up too.
    team.sql("TRUNCATE call_totals, audit_events");
    let mut client = team.ssh("dev1");
    client.add_with(json!({ "content": "zebra", "project": "zebra", "tags": ["zebra"] }));
    client.add("another");
    client.fails("get_memory", json!({ "id": "zebra" }), "NOT_FOUND");
    team.ssh("admin1").search("zebra");
    let forged = "INSERT INTO audit VALUES ('local', 'r', 'zebra', 'ssh', '',
            (SELECT 'zebra' || string_agg(md5(n::text), '') FROM generate_series(1, 300) n),
            '', '{}', 25, 'zebra')";
    team.raw_sql("local", "local", forged).ok();
    client.settle();
    team.end(LocalTeam::WORKER);
    team.sql(
        "INSERT INTO jobs (tenant, kind, subject, due_at) VALUES ('administrator', 'twins', 'zebra', now() + '1h');
         INSERT INTO reviews (tenant, id, member, decision, note, action, requested_at)
             SELECT tenant, 'r', 'zebra', 'p', id, 'accept', now() - interval '10000 seconds'
             FROM notes WHERE content = 'zebra';
         INSERT INTO checks (tenant, note, source, asserted_at, stale)
             SELECT tenant, id, 's', now(), '[]' FROM notes WHERE content = 'zebra'",
    );
    let has = |samples: &[&str]| {
        let text = team.cli("metrics").ok() + "\n";
        assert!(!text.contains("zebra") && !text.contains("dev1"), "{text}");
        for sample in samples {
            assert!(
                text.contains(&format!("agent_memory_{}", sample.replace('\'', "\""))),
                "{sample}: {text}"
            );
        }
    };
    let calls = [
        "calls_total{tenant='local',tool='add_memory'} 2\n",
        "calls_total{tenant='administrator',tool='query_memories'} 1\n",
        "errors_total{code='NOT_FOUND',tenant='local',tool='get_memory'} 1\n",
        "errors_total{code='other',tenant='local',tool='other'} 1\n",
        "call_duration_seconds_bucket{le='0.01',tenant='local',tool='other'} 0\n",
        "call_duration_seconds_bucket{le='0.025',tenant='local',tool='other'} 1\n",
        "call_duration_seconds_sum{tenant='local',tool='other'} 0.025\n",
    ];
    has(&calls);
    has(&[
        "queue_depth{kind='twins',tenant='administrator'} 1\n",
        "queue_age_seconds{kind='twins',tenant='administrator'} 0\n",
        "queue_age_seconds{kind='review',tenant='local'} 10",
        "stale_notes{tenant='local'} 1\n",
        "database_up 1\n",
    ]);

    // They age in two steps, so that a prune which is under way cannot drop them uncounted.
    team.sql("UPDATE audit_events SET at = at - interval '1 hour'");
    has(&calls);
    has(&calls);
    team.sql("UPDATE audit_events SET at = at - interval '3 years'");
    team.cli("prune").ok();
    has(&calls);
    client.add("a third");
    has(&["calls_total{tenant='local',tool='add_memory'} 3\n"]);
}
