//! End-to-end tests of the built binaries. Each runs in a throwaway host of its own.

mod backup;
mod client_config;
mod clients;
mod commands;
mod doctor;
mod history;
mod members;
mod models;
mod path;
mod private_store;
mod protocol;
mod purge;
mod queries;
mod ranking;
mod refusals;
mod setup;
mod walls;
mod writes;
