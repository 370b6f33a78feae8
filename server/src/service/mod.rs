//! What the product does, one module for each feature. A feature works through a [`call::Call`],
//! which writes the audit record in the same transaction as the change.

pub mod call;
pub mod curation;
pub mod embedding;
mod graph;
pub mod knowledge;
pub mod notes;
mod paging;
pub mod prompts;
mod reading;
pub mod recall;
pub mod reviews;
pub mod rules;
pub mod sessions;
pub mod site;
pub mod sources;
pub mod tools;
