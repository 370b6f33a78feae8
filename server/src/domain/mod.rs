//! The product's types and rules. Nothing here reads a file, a socket or the database, so its tests
//! need nothing.

pub mod attributes;
pub mod caller;
pub mod confidence;
pub mod decision;
pub mod document;
pub mod erasure;
pub mod failure;
pub mod fusion;
pub mod ids;
pub mod job;
pub mod likeness;
pub mod lineage;
pub mod link;
pub mod note;
pub mod offers;
pub mod period;
pub mod places;
pub mod project_names;
pub mod question;
pub mod random;
pub mod review;
pub mod signals;
pub mod summary;
pub mod text;
