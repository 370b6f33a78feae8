//! Metrics in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

const PREFIX: &str = "agent_memory_";

#[derive(Default, Serialize)]
pub struct Exposition {
    metrics: Vec<Family>,
}

#[derive(Serialize)]
pub struct Family {
    name: String,
    #[serde(rename = "type")]
    kind: &'static str,
    help: &'static str,
    samples: Vec<Sample>,
}

#[derive(Serialize)]
struct Sample {
    name: String,
    labels: BTreeMap<&'static str, String>,
    value: f64,
}

impl Exposition {
    pub fn family(&mut self, kind: &'static str, name: &str, help: &'static str) -> &mut Family {
        self.metrics.push_mut(Family {
            name: format!("{PREFIX}{name}"),
            kind,
            help,
            samples: vec![],
        })
    }
}

impl Family {
    pub fn add(&mut self, labels: &[(&'static str, &str)], value: f64) {
        self.add_part("", labels, value);
    }

    /// For a histogram, whose samples' names have a suffix.
    pub fn add_part(&mut self, suffix: &str, labels: &[(&'static str, &str)], value: f64) {
        let labels = labels.iter().map(|(name, value)| (*name, value.to_string())).collect();
        self.samples.push(Sample { name: self.name.clone() + suffix, labels, value });
    }
}

/// The format knows only these three escapes.
fn escaped(value: &str) -> String {
    value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
}

impl fmt::Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Family { name, kind, help, samples } in &self.metrics {
            writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
            for Sample { name, labels, value } in samples {
                let label = |(name, value): (_, &String)| format!("{name}=\"{}\"", escaped(value));
                let labels = Vec::from_iter(labels.iter().map(label));
                match labels.is_empty() {
                    true => writeln!(f, "{name} {value}")?,
                    false => writeln!(f, "{name}{{{}}} {value}", labels.join(","))?,
                }
            }
        }
        Ok(())
    }
}
