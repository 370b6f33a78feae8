//! Benchmarks that drive the release binary over MCP, as a tenant. `scripts/bench` runs them, and
//! `docs/benchmarks.md` has the method and the figures.

mod data;
mod documents;
mod drift;
mod encoder;
mod gate;
mod growth;
mod history;
mod masking;
mod page;
mod pairs;
mod peer;
mod quality;
mod replay;
mod scale;
mod software;
mod speed;
mod stale;
mod store;
mod tenants;
mod timing;
mod transfer;
mod triggers;

use std::path::Path;

use agent_memory_models::catalog::DEFAULT;

fn main() {
    let arguments: Vec<_> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["quality", data] => quality::run(Path::new(data), DEFAULT.name),
        ["quality", data, model] => quality::run(Path::new(data), model),
        ["replay", data, repository] => replay::run(Path::new(data), Path::new(repository), None),
        ["replay", data, repository, earlier_build] => {
            replay::run(Path::new(data), Path::new(repository), Some(Path::new(earlier_build)))
        }
        ["triggers", data] => {
            println!("| measure | figure |\n|---|---|");
            triggers::rows(Path::new(data))
        }
        ["speed", data] => speed::run(Path::new(data)),
        ["start", data] => speed::start(Path::new(data)),
        ["encoder", data] => encoder::run(Path::new(data)),
        ["scale", data] => scale::run(Path::new(data)),
        ["page", data] => page::run(Path::new(data)),
        ["million", data] => scale::million(Path::new(data)),
        ["transfer", data] => transfer::run(Path::new(data)),
        ["tenants", data] => tenants::run(Path::new(data)),
        ["growth", data] => growth::run(Path::new(data)),
        ["documents", data] => documents::run(Path::new(data)),
        ["masking", data] => masking::run(Path::new(data)),
        ["gate", data, url] => gate::run(Path::new(data), url),
        ["stale", repository, old, new] => stale::run(Path::new(repository), old, new),
        ["code-speed", repository] => stale::speed(Path::new(repository)),
        ["history", repository] => history::run(Path::new(repository)),
        ["pairs", _] => pairs::run(None),
        ["pairs", _, earlier_build] => pairs::run(Some(Path::new(earlier_build))),
        _ => panic!("usage: scripts/bench NAME DATA-FOLDER; docs/benchmarks.md has the names"),
    }
}
