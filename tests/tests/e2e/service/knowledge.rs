//! The knowledge base: its sources, its tools, and who can read what.

use agent_memory_tests::{Private, Provider, each};
use serde_json::{Value, json};

pub const DEPLOY: &str = "# Deploying\n\nReleases leave on Tuesdays.\n\n## Rolling back\n\n\
    Run `shipit revert` to return to the last good release.\n\n## Secrets\n\n\
    -----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----\n\n\
    ## Freezes\n\nNothing ships in the last week of December.\n";
pub const POOL: &str = "use std::time::Duration;\n\n/// Waits longer after each failed attempt.\n\
    pub fn retry_with_backoff(attempt: u32) -> Duration {\n    Duration::from_secs(1 << attempt)\n}\n";

fn handbook() -> Private {
    with_a_handbook(Private::start())
}

fn with_a_handbook(store: Private) -> Private {
    store.commit("~/handbook", &[("docs/deploy.md", DEPLOY), ("src/pool.rs", POOL)]);
    store.cli("docs add ~/handbook").says("2 added");
    store.cli("docs sync --wait").ok();
    store
}

fn place(hit: &Value) -> String {
    let [source, path, heading] =
        ["source", "path", "heading"].map(|key| hit[key].as_str().unwrap());
    format!("{source}/{path}:{}-{} {heading}", hit["start_line"], hit["end_line"])
}

#[test]
fn sections_are_found_by_meaning_or_name_and_cited_by_line() {
    let store = handbook();
    let mut client = store.knowledge_base();
    store.mcp().add("To undo a bad deployment, ask in the channel");
    let mut first = |arguments| client.call("query_documents", arguments)["results"][0].clone();
    let hit = first(json!({ "query": "how do I undo a bad deployment?" }));
    assert_eq!(place(&hit), "handbook/docs/deploy.md:5-7 Rolling back");
    // A masked key leaves the lines below it their numbers.
    assert_eq!(
        place(&first(json!({ "query": "December" }))),
        "handbook/docs/deploy.md:15-17 Freezes"
    );
    let hit = first(json!({ "query": "retry_with_backoff" }));
    assert_eq!(place(&hit), "handbook/src/pool.rs:3-6 fn retry_with_backoff");
    assert_eq!(first(json!({ "query": "pool.rs", "kind": "guide" }))["path"], "docs/deploy.md");
    assert_eq!(first(json!({ "query": "recipe for banana bread" }))["weak"], true);
    assert_eq!(first(json!({ "query": "release", "project": "handbok" })), json!(null));
    assert_eq!(store.sql("SELECT count(*) FROM sections WHERE content LIKE '%MIIE%'"), "0");
    assert_eq!(store.mcp().search("shipit revert").len(), 1);

    let mut read = |arguments| client.call("get_document", arguments)["content"].take();
    assert_eq!(read(json!({ "path": "src/pool.rs" })), POOL);
    let section = read(json!({ "path": "handbook/docs/deploy.md", "heading": "rolling back" }));
    assert!(section.as_str().unwrap().trim().ends_with("last good release."), "{section}");
    for arguments in [
        json!({ "path": "../../etc/passwd" }),
        json!({ "path": "src/pool.rs", "source": "other" }),
        json!({ "path": "docs/deploy.md", "heading": "Absent" }),
    ] {
        client.fails("get_document", arguments, "NOT_FOUND");
    }
    store
        .cli("ask how do I undo a bad deployment")
        .says("[1] handbook/docs/deploy.md:5-7\n> ## Rolling");
}

#[test]
fn a_long_document_is_paged_whole_and_an_ambiguous_path_is_refused() {
    let store = handbook();
    let long: String =
        (0..2000).map(|n| format!("## Step {n}\n\nTurn \"knob\" number {n} left.\n\n")).collect();
    store.write("~/other/docs/deploy.md", &long);
    store.cli("docs add ~/other").ok();
    let mut client = store.knowledge_base();
    client.fails("get_document", json!({ "path": "docs/deploy.md" }), "INVALID_ARGUMENT");
    let (mut arguments, mut text) =
        (json!({ "path": "docs/deploy.md", "source": "other" }), String::new());
    while text.is_empty() || arguments["cursor"].is_string() {
        let page = client.call("get_document", arguments.clone());
        assert!(page.to_string().len() < 40_000);
        text += page["content"].as_str().unwrap();
        arguments["cursor"] = page["next_cursor"].clone();
    }
    assert_eq!(text, long);
}

#[test]
fn a_sync_follows_edits_renames_and_deletions_and_keeps_the_vectors_that_still_hold() {
    let store = with_a_handbook(Private::with_its_own_model_service());
    let mut client = store.knowledge_base();
    store.run("touch ~/handbook/src/pool.rs").ok();
    store.cli("docs sync").says("0 added, 0 changed, 0 renamed, 0 removed, 2 unchanged");

    store.signal("STOP", "agent-memory .* models$");
    store.run("cd ~/handbook; mv src/pool.rs src/link.rs; echo Ever. >> docs/deploy.md").ok();
    store.cli("docs sync").says("0 added, 1 changed, 1 renamed, 0 removed");
    assert_eq!(
        store.sql("SELECT trail FROM sections JOIN section_backlog ON note = id"),
        "{Deploying,Freezes}"
    );
    store.signal("CONT", "agent-memory .* models$");
    assert_eq!(client.paths("retry_with_backoff")[0], "src/link.rs");

    store.run("rm ~/handbook/src/link.rs").ok();
    store.cli("docs sync").says("1 removed");
    assert!(client.paths("retry_with_backoff").iter().all(|path| path == "docs/deploy.md"));
    // A folder that is gone is no reason to forget what was in it.
    store.run("mv ~/handbook ~/aside").ok();
    store.cli("docs sync").fails(&format!("cannot read {}/handbook", store.home()));
    assert_eq!(client.paths("December")[0], "docs/deploy.md");
    store.cli("docs remove handbook").ok();
    let tables = ["sources", "documents", "sections", "section_postings", "section_passages"];
    let counts = tables.map(|table| format!("(SELECT count(*) FROM {table})"));
    assert_eq!(store.sql(&format!("SELECT {}", counts.join(" + "))), "0");
}

#[test]
fn only_text_inside_the_source_is_read_however_it_was_saved() {
    let store = Private::start();
    let script = r"mkdir -p ~/outside ~/plain/{build,.github}; cd ~/plain
        echo outside > ~/outside/x.md; ln -s ~/outside out; ln -s ~/outside/x.md x.md; mkfifo pipe.md
        echo build > .gitignore; echo ignored > build/a.md; echo KEY=1 > .env; echo x > Cargo.lock
        printf '\0\1' > image.png; printf 'caf\351' > latin.md; truncate -s 5M huge.md
        printf '# Café\n\nText\n' | tee .github/clean.md | iconv -f utf-8 -t utf-16 > wide.MD
        printf '\357\273\277# Café\r\n\r\nText\r\n' > windows.md; : > empty.md";
    store.run(script).ok();
    let added = store.cli("docs add --json ~/plain").json()["sources"][0].take();
    assert_eq!(each(&added["skipped"], "path"), ["huge.md", "latin.md"]);
    assert_eq!(
        store.sql("SELECT string_agg(path, ' ' ORDER BY path) FROM documents"),
        ".github/clean.md empty.md wide.MD windows.md"
    );
    assert_eq!(store.sql("SELECT count(*), count(DISTINCT (content, trail)) FROM sections"), "3|1");
    store.cli("docs add ~/plain --promote").fails("need git");
    store.cli("docs add ~/outside --name plain").fails("already has");
    store.cli("docs add ~/outside/x.md").fails("add its folder");
}

#[test]
fn a_source_is_indexed_without_data_and_is_read_in_either_normal_form() {
    let store = Private::start();
    let (composed, decomposed) = ("caf\u{e9}", "cafe\u{301}");
    let data = format!("{}\n", "iVBORw0KGgoA".repeat(6)).repeat(100);
    let page = format!("![chart](data:image/png;base64,{data}==)\n# {decomposed}\nOpen late.\n");
    let (name, minified) = (format!("{decomposed}.md"), "f(1,2);".repeat(1000));
    let files = [(&*name, &*page), ("app.js", &minified), ("data.json", &minified)];
    store.commit(&format!("~/{composed}"), &files);
    let script = "git config --global core.excludesFile '~/ignore'; echo mine.md > ~/ignore";
    store.run(&format!("{script}; echo Mine > ~/{composed}/mine.md")).ok();
    let added = store.cli(&format!("docs add --json ~/{composed}")).json()["sources"][0].take();
    assert_eq!(
        (&added["added"], each(&added["skipped"], "path")),
        (&json!(1), vec!["app.js".into()])
    );
    assert_eq!(store.sql("SELECT count(*) FROM sections WHERE content LIKE '%iVBOR%'"), "0");

    let mut client = store.knowledge_base();
    for word in [composed, decomposed] {
        for mut arguments in [
            json!({ "path": format!("{word}.md"), "source": word }),
            json!({ "path": format!("{word}/{word}.md") }),
        ] {
            arguments["heading"] = word.into();
            let section = client.call("get_document", arguments);
            assert_eq!((&section["path"], &section["start_line"]), (&json!(name), &json!(102)));
        }
    }
}

#[test]
fn a_source_can_be_fetched_first_and_is_still_read_when_that_fails() {
    let store = handbook();
    store.run("git clone -q ~/handbook ~/clone").ok();
    store.cli("docs add ~/clone --fetch").ok();
    store.commit("~/handbook", &[("new.md", "Fresh from upstream")]);
    store.cli("docs sync clone").says("1 added");
    store.run("mv ~/handbook ~/gone; echo local > ~/clone/local.md").ok();
    store.cli("docs sync ~/clone").fails("cannot fetch clone");
    assert_eq!(store.knowledge_base().paths("local")[0], "local.md");
}

#[test]
fn an_answer_is_generated_only_when_the_model_cites_a_passage() {
    let store = handbook();
    let question = json!({ "query": "how do I roll back a release?" });
    let plain = store.knowledge_base().call("ask_knowledge_base", question.clone());
    assert_eq!((&plain["generated"], &plain["warnings"]), (&json!(false), &json!(null)));
    assert_eq!(place(&plain["references"][0]), "handbook/docs/deploy.md:5-7 Rolling back");

    let provider = Provider::start(8);
    store.configure(&provider.table("chat", "openai"));
    let mut client = store.knowledge_base();
    provider.state().answer =
        json!({ "answer": "Use shipit revert.", "passages": [1, 99] }).to_string();
    let answer = client.call("ask_knowledge_base", question.clone());
    assert_eq!(answer["answer"], "Use shipit revert.\n\n[1] handbook/docs/deploy.md:5-7");
    assert_eq!(
        (&answer["generated"], each(&answer["references"], "heading")),
        (&json!(true), vec!["Rolling back".into()])
    );
    for reply in ["not JSON", r#"{"answer": "Invented.", "passages": []}"#] {
        provider.state().answer = reply.into();
        let answer = client.call("ask_knowledge_base", question.clone());
        assert_eq!(
            (&answer["answer"], each(&answer["warnings"], "code")),
            (&plain["answer"], vec!["NOT_GENERATED".into()])
        );
    }
}
