//! One suite, built twice: once for each door. Its tests get their store from the module above.

mod arguments;
mod history;
mod queries;
mod writes;

use super::store;
