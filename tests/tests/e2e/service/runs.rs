//! `forget` by filters and `import --undo`.

use agent_memory_tests::{LocalTeam, Private, each};
use serde_json::json;

use crate::protocol::laptop::{Session, team_with_a_shop};
use crate::service::rules_files::{note_with, notes_with};

fn active(member: &Session) -> Vec<String> {
    let mut contents = each(&member.cli("search --json").json()["results"], "content");
    contents.sort();
    contents
}

#[test]
fn forget_by_filters_asks_first_and_is_undone_as_a_whole() {
    let team = team_with_a_shop();
    let (dev1, dev2) = (Session::of(&team, "dev1", "s1"), Session::of(&team, "dev2", "s2"));
    for (member, note) in
        [(&dev1, "-t old a"), (&dev2, "-t old b"), (&dev2, "-t old --private c"), (&dev1, "d")]
    {
        member.cli(&format!("add {note}")).ok();
    }
    dev1.cli("forget --yes").fails("required");
    dev1.cli("forget --project '' --yes").fails("a filter is blank");
    dev1.cli("forget --tag old").fails("This forgets 2 note(s)");
    assert_eq!(active(&dev1), ["a", "b", "d"]);
    let said = dev1.cli("forget --tag old --yes").ok();
    assert_eq!(active(&dev2), ["c", "d"]);
    let undo = said.split('`').nth(1).unwrap().trim_start_matches("agent-memory ");
    dev2.cli(undo).fails("of yours");
    dev1.cli(undo).says("2 put back");
    dev1.cli(undo).says("0 put back");
    assert_eq!(active(&dev2), ["a", "b", "c", "d"]);
}

#[test]
fn an_undone_import_leaves_what_was_there_and_what_a_colleague_has_built_on() {
    let team = team_with_a_shop();
    let (dev1, dev2) = (Session::of(&team, "dev1", "s1"), Session::of(&team, "dev2", "s2"));
    let import = |text| {
        team.write("~/shop/notes.md", text);
        dev1.cli("import --json notes.md").json()["run"].take()
    };
    let first = import("# A\none\n# B\ntwo");
    let second = import("# A\nONE\n# B\nTWO\n# C\nthree");
    dev2.cli(&format!("edit {} --pin", note_with(&dev2, "TWO")["id"])).ok();
    let undone = dev1.cli(&format!("import --json --undo {second}")).json();
    assert_eq!(
        json!([undone["removed"], undone["restored"], undone["kept"].as_array().unwrap().len()]),
        json!([2, 1, 2])
    );
    assert_eq!(active(&dev2), ["A\n\none", "B\n\nTWO"]);
    assert!(notes_with(&dev2, "three").is_empty());

    dev1.cli(&format!("import --undo {first}")).says("1 note(s) removed");
    import("# A\none\n# C\nthree");
    assert_eq!(active(&dev2), ["A\n\none", "B\n\nTWO", "C\n\nthree"]);
}

#[test]
fn an_export_of_many_pages_can_be_imported_and_undone_again_and_again() {
    let team = LocalTeam::on(Private::without_a_model());
    let record = |n| json!({ "format": 1, "id": format!("m{n:010}"), "content": format!("note {n}"), "created_at": "2026-01-01" });
    team.write("~/export.jsonl", String::from_iter((0..520).map(|n| format!("{}\n", record(n)))));
    for _ in 0..3 {
        let imported = team.cli("import --json ~/export.jsonl").json();
        assert_eq!(imported["imported"], 520);
        team.cli(&format!("import --undo {}", imported["run"])).says("520 note(s) removed");
        assert_eq!(team.ssh("dev2").find(json!({ "status": "all" })), [""; 0]);
    }
}
