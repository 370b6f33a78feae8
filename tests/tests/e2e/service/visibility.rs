//! Who sees a private note, and who may share or hide one.

use agent_memory_tests::{LocalTeam, Tenants, each};
use serde_json::json;

#[test]
fn a_private_note_reaches_no_colleague() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2, mut admin1) = (team.ssh("dev1"), team.ssh("dev2"), team.ssh("admin1"));
    for content in
        ["the falcon build is slow", "the build cache is shared", "falcon runs on Tuesdays"]
    {
        dev2.add_with(json!({ "content": content, "project": "ci" }));
    }
    let scores = |client: &mut agent_memory_tests::Mcp| {
        each(
            &client.call("query_memories", json!({ "query": "falcon build cache" }))["results"],
            "score",
        )
    };
    let before = scores(&mut dev2);
    let private = json!({
        "content": "falcon is my name for the reorg",
        "visibility": "private",
        "project": "reorg",
    });
    let id = dev1.add_with(private.clone());

    assert_eq!(scores(&mut dev2), before);
    assert_eq!(dev1.search("reorg")[0], private["content"]);
    assert_eq!(dev2.find(json!({ "status": "all" })).len(), 3);
    assert_eq!(each(&dev2.call("list_projects", json!({}))["projects"], "name"), ["ci"]);
    assert_eq!(dev2.count(), 3);
    for tool in ["get_memory", "forget_memory"] {
        dev2.fails(tool, json!({ "id": id }), "NOT_FOUND");
    }
    dev2.fails("add_memory", json!({ "content": "x", "supersedes": id }), "NOT_FOUND");
    for client in [&mut dev2, &mut admin1] {
        let added = client.call("add_memory", private.clone());
        assert_eq!(
            (&added["duplicate"], &added["similar"], &added["warnings"]),
            (&json!(false), &json!([]), &json!(null))
        );
    }
    let visible = |member| {
        let tables = ["notes WHERE id", "postings WHERE note", "passages WHERE note"]
            .map(|rows| format!("EXISTS (SELECT FROM {rows} = '{id}')"));
        team.raw_sql(
            "local",
            "local",
            &format!("SET memory.member = '{member}'; SELECT {}", tables.join(", ")),
        )
        .ok()
    };
    assert_eq!([visible("dev1"), visible("dev2"), visible("")], ["t|t|t", "f|f|f", "f|f|f"]);
}

#[test]
fn only_the_author_shares_or_hides_and_private_versions_stay_private() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let id = dev1.add_with(json!({ "content": "a rude first draft", "visibility": "private" }));
    let team_note = dev2.add("a team note");
    dev1.fails("update_memory", json!({ "id": id, "supersedes": team_note }), "FORBIDDEN");
    dev1.call(
        "update_memory",
        json!({ "id": id, "content": "a polite text", "visibility": "team" }),
    );

    assert_eq!(
        each(&dev2.call("get_memory", json!({ "id": id }))["history"], "content"),
        ["a polite text"]
    );
    assert_eq!(
        dev1.call("get_memory", json!({ "id": id }))["history"].as_array().unwrap().len(),
        2
    );
    dev2.fails("get_memory", json!({ "id": id, "version": 1 }), "NOT_FOUND");
    dev2.fails("update_memory", json!({ "id": id, "restore_version": 1 }), "NOT_FOUND");
    dev2.fails("update_memory", json!({ "id": id, "visibility": "private" }), "FORBIDDEN");
    let edited =
        dev2.call("update_memory", json!({ "id": id, "content": "a politer text" }))["memory"]
            .take();
    assert_eq!([&edited["author"], &edited["updated_by"]], ["dev1", "dev2"]);

    dev1.call("update_memory", json!({ "id": id, "visibility": "private" }));
    assert_eq!(
        dev2.find(json!({ "query": "polite", "as_of": edited["updated_at"] })),
        ["a team note"]
    );
    dev2.fails("get_memory", json!({ "id": id }), "NOT_FOUND");
}
