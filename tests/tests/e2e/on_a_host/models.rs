//! Changing and mending a team's models, with `setup`.

use agent_memory_tests::{Database, Provider, Run, Team, each, eventually};
use serde_json::json;

use crate::service::models::NOTE;
use crate::service::sessions::summarise;

const OTHER: &str = "paraphrase-multilingual-MiniLM-L12-v2";

#[test]
fn a_swapped_model_is_named_and_reembed_resumes_after_a_kill() {
    let team = Team::start(Database::Plain);
    team.share_model(OTHER);
    let mut client = team.ssh("dev1");
    for note in [NOTE, "The office closes at six", "Invoices are sent monthly"] {
        client.add_with(json!({ "content": note, "visibility": "private" }));
    }
    team.run(&format!("agent-memory setup --model {OTHER}")).fails("reembed");
    team.run(&format!(
        "sed -i s/granite-embedding-30m-english/{OTHER}/ /etc/mcp/agent-memory.toml; agent-memory setup"
    ))
    .ok();

    let mut search = || client.call("query_memories", json!({ "query": "deploying" }));
    eventually("the swap is noticed", || search()["warnings"][0]["code"] == "MODEL_MISMATCH");
    let found = search();
    assert!(
        found["warnings"].to_string().contains(OTHER)
            && each(&found["results"], "content") == [NOTE]
    );
    team.run("agent-memory doctor").fails("run `agent-memory reembed`");

    team.signal("STOP", "agent-memory worker");
    team.run("setsid agent-memory reembed &> /dev/null &").ok();
    eventually("every note is queued", || team.sql("SELECT count(*) FROM backlog") == "3");
    team.signal("KILL", "agent-memory (reembed|worker)");
    assert_eq!(each(&search()["results"], "content")[0], NOTE);
    team.run("agent-memory reembed; agent-memory doctor").says(OTHER);

    assert_eq!(client.search("Sicherungskopie vor der Veröffentlichung")[0], NOTE);
    assert_eq!(
        team.sql(
            "SELECT count(*), count(DISTINCT model), count(nullif(audience, '')) FROM passages"
        ),
        "3|1|3"
    );
}

#[test]
fn a_damaged_model_file_is_named_and_setup_replaces_it() {
    let team = Team::start(Database::Plain);
    let file = "/var/lib/agent-memory/models/granite-embedding-30m-english/model.safetensors";
    team.run(&format!(
        "echo x | dd of={file} bs=1 seek=9999999 conv=notrunc; \
         systemctl restart agent-memory-models"
    ))
    .ok();
    let mut client = team.ssh("dev1");
    eventually("the file is named", || {
        client.call("healthcheck", json!({})).to_string().contains(file)
    });
    client.add("The nightly export stalls when the disk is full");
    team.run("agent-memory doctor").fails("agent-memory setup");
    team.run("agent-memory setup").ok();
    client.settle();
    assert_eq!(client.search("running out of storage").len(), 1);
}

#[test]
fn a_team_moves_to_a_provider_while_search_works() {
    let team = Team::start(Database::Plain);
    let provider = Provider::on(team.listen(), 4096);
    let mut client = team.ssh("dev1");
    client.add("the zebra crosses here");
    let [embedding, chat] = ["embedding", "chat"].map(|role| provider.table(role, "ollama"));
    team.configure(&embedding.replace("= 4096", "= 5000")).fails("4096 at most");
    let embedding = embedding.replace("= 4096", "= 1024");
    team.configure(&embedding).fails("vectors of 4096 numbers");
    team.configure(&format!("{chat}{embedding}shorten = true\n")).says("agent-memory reembed");

    let found = client.call("query_memories", json!({ "query": "zebra" }));
    assert_eq!(each(&found["warnings"], "code"), ["MODEL_MISMATCH"]);
    assert_eq!(each(&found["results"], "content"), ["the zebra crosses here"]);
    team.run("agent-memory reembed").says("ollama:embedding@1024");
    assert_eq!(client.find(json!({ "query": "zebra", "mode": "vector" })).len(), 1);
    for reader in ["-u dev2", "-u mcp -g developers", "-u mcp-worker"] {
        team.run(&format!("sudo {reader} cat /etc/mcp/provider-secrets/key")).fails("denied");
    }

    team.run("agent-memory doctor").says("ok       chat model");
    provider.state().holds_one_model = true;
    team.run("agent-memory doctor").says("cannot both stay loaded");
    team.configure("").ok();
    team.run("agent-memory reembed; agent-memory doctor").says("granite-embedding-30m-english");
}

pub fn only_the_model_service_gets_a_network(team: &Team) {
    let provider = Provider::on(team.listen(), 64);
    let networked = || {
        let each =
            "docker inspect --format '{{.Name}} {{.HostConfig.NetworkMode}}' $(docker ps -q)";
        team.command("root", &format!("{each} | sed '/ none$/d'")).run().ok()
    };
    team.configure(&provider.table("chat", "openai")).ok();
    assert_eq!(networked(), "/agent-memory-models host");
    let mut client = team.ssh("dev1");
    client.add("the zebra crosses here");
    assert_eq!(summarise(&mut client, None)["title"], "A title");
    team.configure("").ok();
    assert_eq!(networked(), "");
}

pub fn the_stack_serves_a_chat_model_without_a_network(team: &Team) {
    team.share(env!("CARGO_BIN_EXE_llama-server").as_ref(), "chat/llama-server");
    let recipe = "FROM debian:trixie-slim\nCOPY llama-server /app/";
    team.command("root", "docker build --tag chat --file - /share/chat").run_with(recipe).ok();
    team.run("echo GGUF > /root/small.gguf").ok();
    let setup = |options| team.run(&format!("agent-memory setup {options}"));
    setup("--chat-model /etc/passwd --chat-image chat").fails("not a GGUF file");
    setup("--chat-model /root/small.gguf").fails("give --chat-image");
    setup("--chat-model /root/small.gguf --chat-image chat").ok();
    setup("--chat-model /root/small.gguf").says("Nothing to change");
    let networks =
        "docker inspect --format '{{.HostConfig.NetworkMode}}' $(docker ps -q) | uniq -c";
    assert_eq!(team.run(networks).ok(), "6 none");

    team.signal("KILL", "^llama-server");
    eventually("it is back", || {
        team.run("agent-memory doctor").stdout.contains("ok       chat model")
    });
    let mut client = team.ssh("dev1");
    client.add("the horse stays here");
    assert_eq!(summarise(&mut client, None)["model"], "small.gguf");
    team.configure("[chat]\nprovider = 'ollama'\nmodel = 'm'").fails("has [chat] already");
    team.run("sed -i /^chat_model/d /etc/mcp/agent-memory.toml").ok();
    team.configure("").says("remove the container agent-memory-chat");
}
