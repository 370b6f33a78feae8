//! The repository that the user is in, and what this machine keeps about it.

pub mod checkout;
pub mod examiner;
pub mod findings;
pub mod trigger_copy;
pub mod workspace;
