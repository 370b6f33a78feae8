//! A small team's memory, with something for every view and every kind of concern.

use agent_memory_tests::{LocalTeam, Private, Run, eventually};
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::service::staleness::{CONFIG, NOTE};

const GUIDE: &str = "# Handbook\n\n## Releases\n\nReleases leave on **Tuesdays**. To roll one back, \
    run `deploy --previous`.\n\n## Databases\n\nStaging's database listens on port 5432.\n";
const SETUP: &str = "---\ntitle: Setting up\n---\n\n# Laptop\n\n## Setup\n\nInstall the toolchain.\n\n\
    # Server\n\n## Setup\n\nMount the quartz volume. See [the handbook](guide.md#releases).\n\n\
    ## #1 priority\n\nKeep the zebra backups.\n";
const MARKUP: &str = "# Markup <b>stays</b> text\n\n<script>window.wasRun = true</script>\n\n\
    <img src=x onerror=\"window.wasRun = true\"> ![remote](https://elsewhere.invalid/a.png) \
    [run](javascript:window.wasRun=true) <iframe src=\"https://elsewhere.invalid\"></iframe>\n\n\
    - **bold** and `<code>`\n- [a link](https://example.com/a?b=<c>)\n\n\
    | a | b |\n|---|---|\n| <svg onload=\"window.wasRun = true\"> | 2 |\n\n```html\n</pre><h1>x</h1>\n```";
/// Each with its project and its tag. They are spread over the last half year.
const EARLIER: [(&str, &str, &str); 12] = [
    ("shop", "payments", "Store money as integer cents. Floats lost a cent in the refund report."),
    ("shop", "payments", "The payment tests hang unless `FAKE_GATEWAY=1` is set."),
    ("search", "index", "Reindexing takes 40 minutes, so run it outside office hours."),
    ("shop", "config", "`TIMEOUT` in src/config.py is in seconds, and applies to each retry."),
    ("search", "ranking", "Synonyms are expanded when indexing, and not in the query."),
    ("mobile", "release", "The store review takes two days. Submit by Wednesday."),
    ("shop", "cache", "Product images are cached for a week, keyed by the hash of their content."),
    ("search", "index", "A deleted product stays in the index until the nightly sweep."),
    (
        "shop",
        "config",
        "Config files are read once at start. A reload would race with the workers.",
    ),
    ("mobile", "api", "Version 3 of the app still calls `/v1/cart`, so that route has to stay."),
    ("shop", "database", "Add an index concurrently, or checkout blocks for the whole build."),
    ("shop", "email", "Receipts go through the outbox table, and never from the request itself."),
];

pub struct Shop {
    pub team: LocalTeam,
    /// The ids of the notes that the steps speak of, by name.
    pub ids: Value,
}

impl Shop {
    pub fn open() -> Self {
        Self::with(false)
    }

    pub fn with(has_a_long_document: bool) -> Self {
        let team = LocalTeam::start();
        team.configure("documentation_reviewers = ['dev1']");
        let listing = format!(
            "# Listing\n\n```sh\n{}```\n",
            "# a comment in the code\nmake all\n".repeat(6000)
        );
        let files = [
            ("src/config.py", CONFIG),
            ("docs/guide.md", GUIDE),
            ("docs/setup.md", SETUP),
            ("docs/listing.md", &listing[..if has_a_long_document { listing.len() } else { 10 }]),
            ("AGENTS.md", "# Rules\n\n## Releases\n"),
        ];
        team.commit("~/shop", &files);
        team.cli("docs add ~/shop --promote").ok();
        team.cli("docs sync --wait").ok();
        let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
        let canary = "A release needs a green canary for ten minutes before it goes on";
        let proposed = dev2.add_with(json!({ "content": canary, "project": "shop" }));
        team.cli("reconcile --all").ok();

        for (place, (project, tag, content)) in (0..).zip(EARLIER) {
            let date = Timestamp::now() - (14 * 24 * (12 - place)).hours();
            let note = json!({ "content": content, "project": project, "tags": [tag],
                               "occurred_at": date, "pinned": place == 0 });
            let id = if place % 2 == 0 { &mut dev1 } else { &mut dev2 }.add_with(note);
            dev1.call("rate_memory", json!({ "id": id, "rating": "helpful" }));
        }
        team.sql("UPDATE uses SET day = day - abs(hashtext(note)) % 100");
        let mut add = |content: &str, more: Value| {
            let mut note = json!({ "content": content, "project": "shop" });
            note.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            dev2.add_with(note)
        };
        let first = add("Sessions expire after 30 minutes without a request.", json!({}));
        let misfiled = ["Invoices are numbered without gaps.", "Tax is rounded for each line."]
            .map(|text| add(text, json!({ "project": null, "path": "/work/billing" })));
        let mut ids = json!({
            "proposed": proposed,
            "stale": add(NOTE, json!({ "tags": ["config"] })),
            "first": first,
            "second": add("Sessions last 12 hours, used or not.", json!({ "conflicts_with": first })),
            "wrong": add("The cart holds at most 20 items.", json!({})),
            "markup": add(MARKUP, json!({ "tags": ["<i>tag</i>"], "project": "search" })),
            "private": add("My config password hint is marzipan.", json!({ "visibility": "private" })),
            "misfiled": misfiled,
        });
        let objection = json!({ "id": ids["wrong"], "rating": "wrong", "reason": "it is 50 now" });
        dev1.call("rate_memory", objection);
        ids["ledger"] = super::ledger::fill(&mut dev1, &mut dev2);
        team.cli("docs sync").ok();
        team.run("cd ~/shop; sed -i s/parse_config/load_config/ src/config.py").ok();
        team.run("git -C ~/shop commit -qam 'Rename the config reader'").ok();
        team.cli("docs sync --wait").ok();
        dev2.call("end_session", json!({}));
        dev1.settle();
        eventually("the session has its summary", || {
            dev1.call("query_summaries", json!({}))["results"] != json!([])
        });
        Self { team, ids }
    }
}

/// Serves a member's page over ssh, and gives its address.
pub fn page_of(team: &LocalTeam, member: &str) -> String {
    let ui = "ui --listen 127.0.0.1:0 --no-open";
    let serve = format!("agent-memory-client --ssh {member}@localhost {ui} > ~/{member} 2>> ~/log");
    team.run(&format!(": > ~/{member}; {serve} & echo $! > ~/{member}.pid")).ok();
    let address = || team.run(&format!("head -n 1 ~/{member}")).ok();
    eventually("the page is served", || !address().is_empty());
    address()
}

pub fn make_read_only(team: &LocalTeam, member: &str) -> String {
    let file = format!("$(find {} -name keys.json)", Private::FOLDER);
    let mut ring = team.run(&format!("cat {file}")).json();
    (ring["version"], ring["read_only"]) = (json!(2), json!([member]));
    team.write_read_only_password();
    team.command(&format!("cat > {file}")).run_with(ring.to_string()).ok()
}
