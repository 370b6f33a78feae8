//! Installing and running: setup, members, keys, backups, `doctor` and the private store. On a team
//! server these commands run as root. A private store's owner is its operator.

pub mod audit;
pub mod backup;
pub mod doctor;
pub mod installation;
mod installer;
pub mod keys;
pub mod local;
pub mod mask;
pub mod members;
pub mod purge;
pub mod reembed;
pub mod setup;
mod stack;
pub mod team;
pub mod tenants;
pub mod uninstall;
pub mod welcome;
