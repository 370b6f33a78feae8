//! The web page in Chromium, against a real store. The steps are in `tests/page`.

mod shop;

use agent_memory_tests::Run;

use self::shop::Shop;

/// Runs one file of steps as dev1. Its colleague's page is there to change things behind its back.
fn drive(shop: &Shop, steps: &str) {
    let file = format!("{}/page/{steps}.test.mjs", env!("CARGO_MANIFEST_DIR"));
    let mut node = shop.team.beside("node");
    node.args(["--test-reporter=spec", &file]).env("NOTES", shop.ids.to_string());
    node.env("PAGE", shop.page_of("dev1")).env("COLLEAGUES_PAGE", shop.page_of("dev2"));
    let ran = node.run();
    assert_eq!(ran.code, Some(0), "{}\n{}", ran.stdout, ran.stderr);
}

#[test]
fn every_view_shows_what_is_stored_and_is_accessible_at_both_widths_and_in_both_themes() {
    drive(&Shop::open(), "views");
}

#[test]
fn a_note_is_edited_pinned_rated_moved_forgotten_and_restored_and_no_text_is_lost() {
    drive(&Shop::open(), "note");
}

#[test]
fn the_queue_is_worked_through_by_keyboard_singly_and_in_bulk_with_undo() {
    let shop = Shop::open();
    drive(&shop, "attention");
    shop.team.cli("review work").says("dev1 asked to accept");
    shop.team.run("git -C ~/shop show agent-memory/local:AGENTS.md").says("in other words");
}
