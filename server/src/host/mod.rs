//! Installing and running a team server or a private store. On a team server these commands run as
//! root. A private store's owner is its operator.
//!
//! The first group of modules holds facts and tools. The second holds the commands, which use them.

pub mod backlog;
mod backup_encryption;
mod backup_status;
pub mod installation;
mod installer;
mod key_list;
mod key_ring;
pub mod local;
mod paths;
mod roster;
mod shared_buffers;
pub mod ssh_endpoint;
mod stack;
pub mod team;

pub mod audit;
pub mod backup;
pub mod containers;
pub mod doctor;
pub mod identities;
pub mod keys;
pub mod mask;
pub mod members;
pub mod metrics;
pub mod prune;
pub mod purge;
pub mod reembed;
mod settings_file;
pub mod setup;
pub mod tenants;
pub mod uninstall;
