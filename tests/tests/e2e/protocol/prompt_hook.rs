//! What `hook prompt` offers, and when it keeps silent.

use agent_memory_tests::{Private, Run, each};
use serde_json::{Value, json};

const PAYMENTS: &str = "The payment tests hang unless the mock gateway is started first";
const ASKS_FOR_PAYMENTS: &str = "why do the payment tests hang on the gateway?";

/// A store with one note of `acme/shop`, and clones of that and of `acme/blog` in the home folder.
fn two_repositories() -> Private {
    let store = Private::start();
    for name in ["shop", "blog"] {
        store
            .run(&format!("cd; git init -q {name}; git -C {name} remote add origin acme/{name}"))
            .ok();
    }
    store.mcp().add_with(json!({ "content": PAYMENTS, "project": "acme/shop" }));
    store
}

fn hook(store: &Private, arguments: &str, folder: &str, mut input: Value) -> String {
    input["cwd"] = json!(format!("{}/{folder}", store.home()));
    store
        .command(&format!("agent-memory --local hook {arguments}"))
        .run_with(input.to_string())
        .ok()
}

fn contents(output: &str) -> Vec<String> {
    let records = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    each(&records.collect(), "content")
}

fn offered(store: &Private, folder: &str, prompt: &str) -> Vec<String> {
    contents(&hook(store, "prompt", folder, json!({ "prompt": prompt })))
}

#[test]
fn a_teams_rules_are_offered_for_their_tasks_and_seldom_otherwise() {
    let fixture: Value =
        serde_json::from_str(include_str!("../../../fixtures/rules.json")).unwrap();
    let store = Private::start();
    let mut client = store.mcp();
    let (rules, tasks) = (each(&fixture["cases"], "rule"), each(&fixture["cases"], "task"));
    rules.iter().for_each(|rule| drop(client.add(rule)));
    let mut offered = |prompt: &str| {
        let found = client.call("recall_for_prompt", json!({ "prompt": prompt }));
        let candidates = found["candidates"].as_array().unwrap().iter();
        let offers = candidates.filter(|it| it["offer"] == "offered");
        each(&offers.map(|it| it["memory"].clone()).collect(), "content")
    };
    let right =
        tasks.iter().zip(&rules).filter(|(task, rule)| offered(task).contains(rule)).count();
    let mut silent = |prompts: &Value| {
        let prompts = prompts.as_array().unwrap().iter();
        prompts.filter(|prompt| offered(prompt.as_str().unwrap()).is_empty()).count()
    };
    let ranking: Value =
        serde_json::from_str(include_str!("../../../fixtures/ranking.json")).unwrap();
    let (unrelated, off_topic) = (silent(&fixture["unrelated"]), silent(&ranking["off_topic"]));
    assert!(right >= 56 && unrelated >= 36 && off_topic >= 10, "{right} {unrelated} {off_topic}");
}

#[test]
fn another_projects_note_is_offered_only_by_its_name_or_a_rare_identifier() {
    let store = two_repositories();
    let mut client = store.mcp();
    let (coded, common, general) = (
        "ERR_LEDGER_LOCKED means that the nightly close is still running",
        "Never edit package.json by hand",
        "The office VPN drops idle ssh connections after five minutes",
    );
    for (content, project) in [(coded, "acme/shop"), (common, "acme/shop"), (general, "general")] {
        client.add_with(json!({ "content": content, "project": project }));
    }
    store.run("mkdir ~/scratch").ok();
    for (folder, prompt, expected) in [
        ("shop", ASKS_FOR_PAYMENTS, Some(PAYMENTS)),
        ("scratch", ASKS_FOR_PAYMENTS, Some(PAYMENTS)),
        ("blog", ASKS_FOR_PAYMENTS, None),
        ("blog", "why do the Shop's payment tests hang on the gateway?", Some(PAYMENTS)),
        ("blog", "I get ERR_LEDGER_LOCKED when I publish", Some(coded)),
        ("blog", "edit package.json for me", None),
        ("blog", "my ssh connection keeps dropping on the VPN", Some(general)),
    ] {
        assert_eq!(offered(&store, folder, prompt), Vec::from_iter(expected), "{folder}: {prompt}");
    }
}

#[test]
fn a_session_is_told_a_note_once_until_its_context_is_gone() {
    let store = two_repositories();
    let is_told = |session: &str| {
        let input = json!({ "prompt": ASKS_FOR_PAYMENTS, "session_id": session });
        !hook(&store, "prompt", "shop", input).is_empty()
    };
    let start = |session: &str, source: &str| {
        hook(&store, "session-start", "shop", json!({ "session_id": session, "source": source }))
    };
    assert_eq!(["one", "one", "../two", "one"].map(is_told), [true, false, true, false]);
    for (source, is_told_again) in [("resume", false), ("compact", true), ("clear", true)] {
        start("one", source);
        assert_eq!([is_told("one"), is_told("one")], [is_told_again, false], "{source}");
    }
    assert!(start("briefed", "startup").contains(PAYMENTS) && !is_told("briefed"));

    let mut client = store.mcp();
    let id = client.call("query_memories", json!({}))["results"][0]["id"].take();
    client.call("update_memory", json!({ "id": id, "content": format!("{PAYMENTS}, on port 81") }));
    assert!(is_told("one"));
}

#[test]
fn the_question_after_a_log_is_answered_and_inserted_text_is_neither_searched_nor_captured() {
    let store = two_repositories();
    let mut client = store.mcp();
    let heartbeat = "The worker logs a heartbeat every second";
    client.add_with(json!({ "content": heartbeat, "project": "acme/shop" }));
    for lines in [100, 10_000] {
        let prompt = "INFO worker heartbeat ok\n".repeat(lines) + ASKS_FOR_PAYMENTS;
        assert_eq!(offered(&store, "shop", &prompt)[0], PAYMENTS);
    }

    let notice = format!("<task-notification>{ASKS_FOR_PAYMENTS}</task-notification>");
    assert_eq!(offered(&store, "shop", &notice), [""; 0]);
    let answer = "The nightly build needs the arm64 runner.";
    let turn = json!({ "prompt": notice, "last_assistant_message": answer, "session_id": "s" });
    hook(&store, "stop --capture", "shop", turn);
    assert_eq!(client.find(json!({ "session_id": "s" })), [answer]);
}

#[test]
fn a_section_of_the_projects_own_documents_is_offered() {
    let store = two_repositories();
    let section = "To roll back a release, run `shipit revert` and wait for the health check.";
    store.write("~/shop/deploy.md", format!("# Rolling back\n\n{section}\n"));
    store.cli("docs add ~/shop; agent-memory --local docs sync --wait").ok();
    let prompt = json!({ "prompt": "how do I roll back a release?" });
    let told = hook(&store, "prompt", "shop", prompt.clone());
    assert!(told.contains(section) && told.contains(r#""path":"deploy.md""#), "{told}");
    assert_eq!(hook(&store, "prompt", "blog", prompt), "");
    assert_eq!(offered(&store, "shop", ASKS_FOR_PAYMENTS), [PAYMENTS]);

    let question = json!({ "query": "how many holidays do we get?" });
    let answer = store.knowledge_base().call("ask_knowledge_base", question);
    assert!(answer["answer"].to_string().contains("nothing in it bears on"), "{answer}");
    assert_eq!(answer["references"], json!([]));
}

#[test]
fn explain_says_why_the_hook_speaks_or_keeps_silent() {
    let store = two_repositories();
    let run = |arguments: &str, prompt: &str| {
        hook(&store, arguments, "shop", json!({ "prompt": prompt, "session_id": "s" }))
    };
    let check = |prompt: &str, expected: &str| {
        let explanation = run("prompt --explain", prompt);
        assert!(explanation.contains(expected), "{explanation}");
    };
    check(ASKS_FOR_PAYMENTS, "Speaks: it offers 1");
    check(ASKS_FOR_PAYMENTS, "Searched: acme/shop, general.");
    check("a recipe for banana bread", "Silent: nothing reaches a confidence of 0.50");
    check("go on", "Silent: the prompt names no subject");
    // To explain a note is not to tell it.
    assert!(run("prompt", ASKS_FOR_PAYMENTS).contains(PAYMENTS));
    check(ASKS_FOR_PAYMENTS, "already told");
    store.cli(&format!("hook prompt --explain '{ASKS_FOR_PAYMENTS}'")).says("Searched: all notes");
}

#[test]
fn two_words_can_be_a_task_and_a_follow_up_leans_on_the_prompt_before_it() {
    let store = two_repositories();
    let mut client = store.mcp();
    let (mypy, sleeping) = (
        "mypy is pinned in requirements-dev.txt and in the pre-commit config, so upgrade both",
        "In the async transport, wait between attempts with anyio.sleep",
    );
    let others = [
        "The async tests need the trio marker",
        "Push a tag only after the release notes are merged",
    ];
    for content in [mypy, sleeping].iter().chain(&others) {
        client.add_with(json!({ "content": content, "project": "acme/shop" }));
    }
    assert_eq!(offered(&store, "shop", "upgrade mypy"), [mypy]);
    assert_eq!(offered(&store, "shop", "tests fail now"), [""; 0]);

    let told = |session: &str, prompt: &str| {
        contents(&hook(
            &store,
            "prompt",
            "shop",
            json!({ "prompt": prompt, "session_id": session }),
        ))
    };
    told("a", "make the sync client wait longer before it retries");
    // So that it does not matter whether that prompt was told the note already.
    hook(&store, "pre-compact", "shop", json!({ "session_id": "a" }));
    assert_eq!(told("a", "same for the async one")[0], sleeping);
    assert_ne!(told("b", "same for the async one").first(), Some(&sleeping.into()));
    store.run("! grep -r retries ~/.local/state").ok();
}

#[test]
fn in_another_language_only_shared_terms_count_and_doctor_names_the_multilingual_model() {
    let store = two_repositories();
    let mut client = store.mcp();
    let german = "Die Rechnungen werden am Monatsende als PDF verschickt";
    for content in [german, "Der Zwischenspeicher wird bei jedem Neustart geleert"] {
        client.add_with(json!({ "content": content, "project": "acme/shop" }));
    }
    assert_eq!(offered(&store, "shop", "Wann werden die Rechnungen verschickt?"), [german]);
    assert_eq!(
        offered(&store, "shop", "Kannst du bitte die Farbe der Schaltfläche ändern?"),
        [""; 0]
    );
    assert_eq!(offered(&store, "shop", "Warum ist der Gateway heute so langsam?"), [PAYMENTS]);
    store.cli("doctor").says("reembed --model paraphrase-multilingual-MiniLM-L12-v2");
}
