//! The user commands.

use agent_memory_tests::{Private, Run, each};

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
