//! The web page in Chromium, against a real store. The steps are in `tests/page`.

pub mod desk;
mod ledger;
mod shop;

use self::shop::Shop;

/// Runs one file of steps as dev1. Its colleague's page is there to change things behind its back.
fn drive(Shop { team, ids }: &Shop, steps: &str) {
    let mut node = team.beside("node");
    node.env("NOTES", ids.to_string());
    node.env("PAGE", shop::page_of(team, "dev1"))
        .env("COLLEAGUES_PAGE", shop::page_of(team, "dev2"));
    desk::drive(node, steps, |errand| match errand.split_once(' ').unwrap_or((errand, "")) {
        ("reconcile", id) => team.cli(&format!("reconcile --note {id}")).ok(),
        ("work", _) => team.cli("review work").ok(),
        ("git", words) => team
            .run(&format!("git -C ~/shop {}", words.replace("BRANCH", "agent-memory/local")))
            .ok(),
        ("serve", member) => shop::page_of(team, member),
        ("stop", member) => team.run(&format!("kill $(< ~/{member}.pid)")).ok(),
        ("limit", member) => shop::make_read_only(team, member),
        _ => panic!("no such errand: {errand}"),
    });
}

#[test]
fn every_view_shows_what_is_stored_and_is_accessible_at_both_widths_and_in_both_themes() {
    drive(&Shop::open(), "views");
}

#[test]
fn a_note_is_written_edited_and_replaced_and_no_text_is_lost() {
    drive(&Shop::open(), "note");
}

#[test]
fn the_queue_and_a_search_are_worked_through_and_keep_their_place() {
    drive(&Shop::open(), "lists");
}

#[test]
fn no_step_acts_on_what_was_not_shown_undoes_a_colleagues_or_claims_what_did_not_happen() {
    drive(&Shop::open(), "steps");
}

#[test]
fn texts_documents_rules_and_counts_are_shown_as_they_are() {
    drive(&Shop::with(true), "truth");
}

#[test]
fn login_opens_the_browser_and_takes_its_answer() {
    let office = crate::protocol::http::login::Office::open(600, "");
    let opener = "#!/bin/sh\nexec chromium --headless --no-sandbox --no-proxy-server --remote-debugging-port=0 \"file://$1\"\n";
    office.team.write("~/bin/xdg-open", opener);
    let login = format!("agent-memory-client --url {} login", office.url);
    office
        .team
        .run(&format!("chmod +x ~/bin/xdg-open; DISPLAY=:none PATH=~/bin:$PATH {login}"))
        .says("Signed in");
    office.cli("status").says(":dev1");
}
