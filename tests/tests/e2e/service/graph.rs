//! `explore_graph`, and what a class lends to its base.

use agent_memory_tests::{Mcp, Private, each};
use serde_json::{Value, json};

use crate::service::staleness::{NOTE, add, make_shop};

const CLASSES: [(&str, &str); 3] = [
    (
        "src/base.py",
        "class Gateway:\n    def send(self, request):\n        return self.transport.post(request)\n",
    ),
    (
        "src/other.py",
        "class Courier:\n    def send(self, request):\n        return self.transport.post(request)\n",
    ),
    (
        "src/card.py",
        "class CardPayments(Gateway):\n    def refund_charge(self, charge):\n        return charge.reverse()\n",
    ),
];

fn edges(client: &mut Mcp, arguments: Value) -> Vec<String> {
    let graph = client.call("explore_graph", arguments);
    let nodes = each(&graph["nodes"], "id");
    let line = |edge: &Value| {
        let [from, relation, to] =
            ["from", "relation", "to"].map(|key| edge[key].as_str().unwrap().to_owned());
        assert!(nodes.contains(&from) && nodes.contains(&to), "{edge}");
        format!("{from} {relation} {to}")
    };
    graph["edges"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_walk_leads_from_a_note_a_file_a_symbol_a_tag_or_words_to_what_is_linked() {
    let store = Private::start();
    make_shop(&store);
    store.commit("~/shop", &CLASSES);
    let old = add(&store, "--tag ops The config is read at each request");
    let id = add(&store, &format!("--supersedes {old} --about src/config.py '{NOTE}'"));
    store.cli("docs add ~/shop; agent-memory --local docs sync --wait").ok();

    let mut client = store.mcp();
    for (start, depth, edge) in [
        (&*id, 1, format!("{id} supersedes {old}")),
        (&id, 1, format!("{id} anchors symbol:parse_config")),
        ("src/config.py", 1, format!("{id} anchors file:src/config.py")),
        ("parse_config", 1, "file:src/config.py defines symbol:parse_config".into()),
        ("ops", 1, format!("{id} tagged tag:ops")),
        ("must I restart after a change to the config?", 1, format!("{id} tagged tag:ops")),
        ("src/card.py", 2, "symbol:CardPayments inherits symbol:Gateway".into()),
    ] {
        let found = edges(&mut client, json!({ "start": start, "depth": depth }));
        assert!(found.contains(&edge), "{start}: no {edge} in {found:?}");
    }
    let few = client.call("explore_graph", json!({ "start": id, "depth": 3, "limit": 2 }));
    assert_eq!((each(&few["nodes"], "id").len(), &few["truncated"]), (2, &json!(true)));
    client.fails("explore_graph", json!({ "start": id, "depth": 4 }), "LIMIT_EXCEEDED");

    let mut paths = store.knowledge_base().paths("CardPayments refund_charge");
    paths.retain(|path| path != "src/card.py");
    assert_eq!(paths[0], "src/base.py");
}
