//! `explore_graph`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::*;
use crate::{EdgeKind, NodeKind, Section, Visibility, is_false};

/// Walk the links between notes, files, symbols, tags, documentation and sessions.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ExploreGraph {
    /// A node's id, a path, a symbol, a tag, or words to search for.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub start: String,
    /// Only this project.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// Steps: 1 (the default) to 3.
    #[schemars(range(max = MAX_DEPTH))]
    pub depth: Option<usize>,
    /// Nodes. Default 50.
    #[schemars(range(max = MAX_NODES))]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    /// The nearest to the start come first.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// True if `limit` has left nodes out.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// True if nothing is linked to the start itself, so that the walk began at the hits of a search.
    #[serde(default, skip_serializing_if = "is_false")]
    pub searched: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub id: String,
    pub kind: NodeKind,
    pub label: String,
    /// Present for a private note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visibility: Option<Visibility>,
    /// True for a note that is stale.
    #[serde(default, skip_serializing_if = "is_false")]
    pub stale: bool,
    /// Where a section is, as `get_document` takes that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<Section>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub relation: EdgeKind,
}
