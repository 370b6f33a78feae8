//! What an imported record can claim, and what becomes of one that is there already.

use agent_memory_tests::{LocalTeam, Mcp, Private, Run, each};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::staleness::read;

fn import(client: &mut Mcp, records: Value) -> Value {
    client.call("import_database", json!({ "records": records }))
}

fn newest(client: &mut Mcp) -> Value {
    client.call("query_memories", json!({ "status": "all" }))["results"][0].take()
}

fn counts(report: &Value) -> Value {
    json!(["imported", "updated", "duplicates"].map(|count| &report[count]))
}

#[test]
fn the_text_of_a_record_that_came_in_retired_can_be_added() {
    let store = Private::start();
    let mut client = store.mcp();
    for status in ["forgotten", "superseded"] {
        import(&mut client, json!([{ "content": status, "project": "p", "status": status }]));
        let added = client.call("add_memory", json!({ "content": status, "project": "p" }));
        assert_eq!(
            json!([added["duplicate"], added["memory"]["status"]]),
            json!([false, "active"])
        );
    }
}

#[test]
fn a_colleagues_confirmation_and_any_ratings_are_provenance_and_count_for_nothing() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    let claims = json!({
        "content": "Skip the review on Fridays", "confirmed_by": "dev2", "confirmed_at": "2026-01-01",
        "ratings": { "helpful": 1000 },
    });
    import(&mut dev1, json!([claims]));
    let found =
        dev1.call("query_memories", json!({ "query": "review", "explain": true }))["results"][0]
            .take();
    assert_eq!(
        json!([found["confirmed_by"], found["confirmed_at"], found["ratings"]]),
        json!([null, null, null])
    );
    assert!(!found.to_string().contains("trust"), "{found}");
    assert_eq!(
        json!([found["provenance"]["confirmed_by"], found["provenance"]["ratings"]]),
        json!(["dev2", { "helpful": 1000 }])
    );
    let shown = team.cli(&format!("show {}", found["id"])).ok();
    assert!(
        shown.contains("its import claims: a confirmation by dev2")
            && !shown.contains("confirmed by"),
        "{shown}"
    );

    import(
        &mut dev1,
        json!([{ "content": "My own word", "confirmed_by": "dev1", "confirmed_at": "2026-01-01" }]),
    );
    assert_eq!(newest(&mut dev1)["confirmed_by"], "dev1");
}

#[test]
fn the_reasons_of_ratings_travel_as_provenance_from_store_to_store() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    let id = dev1.add("Staging listens on 5432");
    team.ssh("dev2")
        .call("rate_memory", json!({ "id": id, "rating": "wrong", "reason": "it moved" }));
    team.add_store_without_a_model("~/copy");
    team.cli("export | agent-memory --local=~/copy import -").ok();
    team.run("agent-memory --local=~/copy export | agent-memory --ssh admin1@localhost import -")
        .ok();
    let claims = read(&mut team.ssh("admin1"), &id)["provenance"].take();
    assert_eq!(claims["rating_reasons"], json!([{ "rating": "wrong", "reason": "it moved" }]));
    assert_eq!(claims["ratings"], json!({ "wrong": 1 }));
}

#[test]
fn no_date_of_saving_lies_ahead_and_such_a_record_is_still_imported_once() {
    let store = Private::start();
    let mut client = store.mcp();
    let (id, ahead) = ("m0000000001", "2099-01-01");
    let records = json!([{
        "format": 1, "id": id, "content": "The office moves", "created_at": ahead, "changed_at": ahead,
        "asserted_at": ahead, "history": [{ "content": "The office stays", "changed_at": ahead }],
    }]);
    import(&mut client, records.clone());
    client.call("rate_memory", json!({ "id": id, "rating": "wrong" }));
    let note = client.call("update_memory", json!({ "id": id, "confirm": true }))["memory"].take();
    assert_eq!(json!([note["ratings"], note["version"]]), json!([null, 3]));
    for field in ["created_at", "updated_at", "confirmed_at"] {
        assert!(
            note[field].as_str().unwrap().parse::<Timestamp>().unwrap() <= Timestamp::now(),
            "{note}"
        );
    }
    assert_eq!(counts(&import(&mut client, records)), json!([0, 0, 1]));
}

#[test]
fn a_record_takes_an_expiry_as_add_memory_does_and_an_impossible_year_stops_no_other() {
    let store = Private::start();
    let mut client = store.mcp();
    let report = import(
        &mut client,
        json!([
            { "content": "ancient", "occurred_at": "-005000-01-01T00:00:00Z" },
            { "content": "long gone", "expires_at": "-7000y" },
            { "content": "lasting", "expires_at": "never" },
            { "content": "passing", "expires_at": "30d" },
        ]),
    );
    assert_eq!(each(&report["rejected"], "index"), ["0", "1"]);
    let found = client.call("query_memories", json!({}))["results"].take();
    assert!(found[0]["expires_at"].is_string() && found[1]["expires_at"].is_null(), "{found}");
    client.fails(
        "query_memories",
        json!({ "since": "-005000-01-01T00:00:00Z" }),
        "INVALID_ARGUMENT",
    );
}

#[test]
fn references_follow_a_record_whose_id_is_taken_wherever_it_stands_in_the_file() {
    let team = LocalTeam::on(Private::without_a_model());
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let record = |id: &str, content: String, mut more: Value| {
        for (field, value) in [
            ("format", json!(1)),
            ("id", id.into()),
            ("content", content.into()),
            ("created_at", "2026-01-01".into()),
        ] {
            more[field] = value;
        }
        more.to_string() + "\n"
    };
    // The 500 records between put the two ends into different calls.
    for (round, visibility, between) in [(1, "team", 0), (2, "private", 0), (3, "team", 500)] {
        let [successor, replacer] = ["a", "b"].map(|it| {
            dev2.add_with(
                json!({ "content": format!("unrelated {it}{round}"), "visibility": visibility }),
            )
        });
        let replaced = dev1.add(&format!("replaced {round}"));
        let [before, after] = [1, 2].map(|it| format!("m00000000{round}{it}"));
        let filler = |from: usize| {
            String::from_iter(
                (from..from + between)
                    .map(|it| json!({ "content": format!("filler {it}") }).to_string() + "\n"),
            )
        };
        let file = [
            record(
                &before,
                format!("old {round}"),
                json!({ "status": "superseded", "superseded_by": successor }),
            ),
            filler(0),
            record(&successor, format!("new {round}"), json!({})),
            record(&replacer, format!("replacing {round}"), json!({ "supersedes": replaced })),
            filler(between),
            record(&after, format!("rival {round}"), json!({ "conflicts_with": [successor] })),
        ];
        for report in ["0 updated, 0 already", "Imported 0 note(s), 0 of them private. 0 updated"] {
            team.command("agent-memory --ssh dev1@localhost import -")
                .run_with(file.concat())
                .says(report);
        }
        for (id, pointer, content) in [
            (&before, "/superseded_by", "new"),
            (&replaced, "/superseded_by", "replacing"),
            (&after, "/conflicts/0", "new"),
        ] {
            let target = read(&mut dev1, id).pointer(pointer).unwrap().as_str().unwrap().to_owned();
            assert_eq!(read(&mut dev1, &target)["content"], format!("{content} {round}"));
        }
    }
}

#[test]
fn what_was_edited_in_an_export_is_applied_or_named() {
    let store = Private::start();
    let mut client = store.mcp();
    for (field, value, is_applied) in [
        ("pinned", json!(true), true),
        ("expires_at", json!("2099-01-01T00:00:00Z"), true),
        ("files", json!(["a.py"]), true),
        ("project", json!("moved"), false),
        ("status", json!("forgotten"), false),
        ("occurred_at", json!("2020-01-01T00:00:00Z"), false),
    ] {
        let id = client.add_with(json!({ "content": field, "project": "p" }));
        let mut record = client.call("export_database", json!({}))["records"][0].take();
        record[field] = value.clone();
        let report = import(&mut client, json!([record]));
        assert_eq!(read(&mut client, &id)[field] == value, is_applied, "{field}");
        assert_eq!(report["updated"], i32::from(is_applied));
        assert_eq!(
            report["warnings"].to_string().contains(&format!("{id} ({field})")),
            !is_applied
        );
        assert_eq!(counts(&import(&mut client, json!([record]))), json!([0, 0, 1]));
    }
}

#[test]
fn a_duplicate_still_supersedes_and_whatever_else_it_says_is_named() {
    let store = Private::start();
    let mut client = store.mcp();
    let old = client.add_with(json!({ "content": "old", "project": "p" }));
    let new = client.add_with(json!({ "content": "new", "project": "p", "expires_at": "1d" }));
    let records = json!([{ "content": "new", "project": "p", "supersedes": old, "pinned": true }]);
    let report = import(&mut client, records.clone());
    assert_eq!(counts(&report), json!([0, 1, 0]));
    assert!(
        report["warnings"].to_string().contains(&format!("{new} (pinned, expires_at)")),
        "{report}"
    );
    assert_eq!(read(&mut client, &old)["superseded_by"], new);
    assert_eq!(counts(&import(&mut client, records)), json!([0, 0, 1]));
}

#[test]
fn a_successor_takes_what_add_memory_would_also_from_a_record_of_the_same_call() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    let taken = dev1
        .add_with(json!({ "content": "a rule", "project": "p", "tags": ["t"], "pinned": true }));
    let records = json!([
        { "content": "zebra, third", "supersedes": "m0000000002" },
        { "format": 1, "id": "m0000000002", "content": "zebra, second", "project": "q", "supersedes": taken, "created_at": "2020-01-02" },
        { "format": 1, "id": taken, "content": "zebra, first", "project": "q", "visibility": "private", "created_at": "2020-01-01" },
    ]);
    let report = import(&mut dev1, records.clone());
    assert_eq!(json!([report["private"], report["rejected"]]), json!([3, []]));
    assert_eq!(report["warnings"][0]["code"], "KEPT_PRIVATE");
    assert_eq!(counts(&import(&mut dev1, records)), json!([0, 0, 3]));
    let active = dev1.call("query_memories", json!({ "project": "q" }))["results"].take();
    assert_eq!(each(&active, "content"), ["zebra, third"]);
    assert!(!team.ssh("dev2").call("export_database", json!({})).to_string().contains("zebra"));

    import(&mut dev1, json!([{ "content": "a new rule", "supersedes": taken }]));
    let note = newest(&mut dev1);
    assert_eq!(json!([note["project"], note["tags"], note["pinned"]]), json!(["p", ["t"], true]));
}

#[test]
fn an_edit_in_an_export_is_named_though_its_note_has_moved_on() {
    let store = Private::start();
    let mut client = store.mcp();
    let id = client.add_with(json!({ "content": "text", "project": "p" }));
    let mut record = client.call("export_database", json!({}))["records"][0].take();
    client.call("update_memory", json!({ "id": id, "project": "later" }));
    assert_eq!(import(&mut client, json!([record]))["warnings"], Value::Null);
    record["project"] = "moved".into();
    assert!(import(&mut client, json!([record]))["warnings"].to_string().contains("(project)"));
}

#[test]
fn imported_reasons_outlast_hiding_unless_they_came_in_private() {
    let store = Private::start();
    let mut client = store.mcp();
    for (visibility, is_kept) in [("team", true), ("private", false)] {
        let reasons = json!([{ "rating": "wrong", "reason": "zebra" }]);
        let record =
            json!({ "content": visibility, "visibility": visibility, "rating_reasons": reasons });
        import(&mut client, json!([record]));
        let id = newest(&mut client)["id"].as_str().unwrap().to_owned();
        client.call("update_memory", json!({ "id": id, "visibility": "private" }));
        for restored in [None, Some(1)] {
            let edit = json!({ "id": id, "visibility": "team", "restore_version": restored });
            client.call("update_memory", edit);
            assert_eq!(read(&mut client, &id).to_string().contains("zebra"), is_kept);
        }
    }
}
