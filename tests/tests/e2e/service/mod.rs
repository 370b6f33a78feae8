//! The service tier: each feature, on a real PostgreSQL and the real model, as any user.

mod backup;
mod contention;
mod digest;
mod importing;
pub mod jobs;
pub mod knowledge;
mod large_records;
mod links;
pub mod models;
pub mod moving;
mod operator;
pub mod outages;
mod private_store;
mod projects;
mod providers;
mod purge;
mod ranking;
pub mod reconcile;
mod released;
mod retraction;
mod review;
pub mod sessions;
pub mod walls;
