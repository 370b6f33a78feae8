//! End-to-end tests of the built binaries. Each runs in a throwaway host of its own.

mod backup;
mod client_config;
mod clients;
mod commands;
mod connect;
mod doctor;
mod history;
mod hooks;
mod importing;
mod members;
mod models;
mod moving;
mod path;
mod private_store;
mod protocol;
mod providers;
mod purge;
mod queries;
mod ranking;
mod refusals;
mod sessions;
mod setup;
mod walls;
mod writes;
