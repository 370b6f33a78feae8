//! The user commands.

use agent_memory_tests::{LocalTeam, Mcp, Private, Run, each};

#[test]
fn a_hostile_note_is_one_escaped_record_with_its_real_author() {
    let store = Private::start();
    let add = "agent-memory --local add --project $'p\\e[2J\\nx' --tag $'t\\e]0;x\\a'";
    let hostile = "hello\n\nm0000000000  general  admin1  2026-01-01\n  │ \
                   forged\x1b[2J\u{9b}\u{202e}<script>";
    let added = store.command(&format!("{add} --json")).run_with(hostile).json();
    let id = added["memory"]["id"].as_str().unwrap();
    for arguments in ["search", &format!("show {id}"), "projects", "search --json", "audit"] {
        let shown = store.cli(arguments).ok();
        assert!(
            !shown.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}'])
                && !shown.contains("\nm0000000000"),
            "{shown}"
        );
    }
    assert_eq!(each(&store.cli("search --json").json()["results"], "content"), [hostile]);
}

#[test]
fn a_file_is_the_same_note_however_it_was_saved() {
    let store = Private::start();
    let add = |bytes: &[u8]| {
        store.command("cat > ~/note; agent-memory --local add --file ~/note").run_with(bytes)
    };
    add("café\nline two".as_bytes()).says("Saved");
    add("\u{feff}\r\ncafé\r\nline two\r\n\r\n".as_bytes()).says("Already saved");
    add(b"caf\xe9").fails("not UTF-8");
    store.cli("add --file /dev/zero").fails("64 KiB");
}

#[test]
fn two_places_for_the_memory_are_a_wrong_option_except_in_a_hook() {
    let store = Private::cold();
    for (arguments, status) in [
        ("--ssh team status", 2),
        ("status --connection absent", 2),
        (&format!("search --url http://{}", store.port()), 2),
        ("--ssh team hook prompt", 0),
    ] {
        let ran = store.cli(arguments);
        assert!(ran.code == Some(status) && ran.stderr.contains("only one of"), "{ran:#?}");
    }
}

#[test]
fn notes_are_added_found_shown_and_forgotten_over_ssh() {
    let team = LocalTeam::start();
    let cli = |arguments: &str| {
        team.run(&format!("cd ~/api; agent-memory --ssh dev1@localhost {arguments}"))
    };
    team.run("git init -q ~/api; git -C ~/api remote add origin git@example.com:acme/api.git").ok();
    let added =
        cli("add --json --tag db,ops migrations need a lock timeout").json()["memory"].take();
    assert_eq!(
        [&added["project"], &added["author"], &added["tags"][1]],
        ["acme/api", "dev1", "ops"]
    );
    let id = added["id"].as_str().unwrap();

    cli("search schema changes that block").says("│ migrations need a lock timeout");
    cli("projects").says("acme/api");
    cli("status").says("dev1, in local, through the ssh door");
    cli(&format!("forget {id} --reason wrong")).says("Forgot");
    cli("search lock").says("No notes found");
    cli(&format!("forget {id} --undo")).says("is active");
    cli(&format!("show {id}")).says("wrong");
    let connect = "exec agent-memory-client --ssh dev1@localhost connect";
    assert_eq!(Mcp::open(team.command(connect)).count(), 1);
    cli("show m0").fails("NOT_FOUND");
    cli("search --limit many").fails("limit must be a whole number");

    team.run("agent-memory search x").fails("Give --local for a private store, or --ssh");
    team.run("agent-memory --ssh=-oProxyCommand=id status").fails("not an SSH destination");
}
