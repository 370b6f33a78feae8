//! The host tier: sshd, sudo, systemd, Docker, nginx, TimescaleDB and the package. Each test boots
//! a throwaway host, which takes root. `scripts/test --quick` leaves out this module by its name.

mod backup;
mod before_a_release;
mod client_config;
mod doctor;
mod failover;
mod guides;
mod http;
mod install;
mod jobs;
mod knowledge;
mod layers;
mod login;
mod lost_server;
mod manual;
mod members;
mod metrics;
mod models;
mod nginx;
mod other_systems;
mod page;
mod path;
mod privacy;
mod private_store;
mod reconcile;
mod refusals;
pub mod seeded;
mod setup;
mod ssh;
mod staleness;
mod timescale;
mod triggers;
mod upgrades;
