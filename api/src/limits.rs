//! The limits on arguments. A text's limit is in bytes.

pub const MAX_CONTENT_BYTES: usize = 64 * 1024;
pub const MAX_QUERY_BYTES: usize = 64 * 1024;
pub const MAX_PROJECT_BYTES: usize = 200;
/// The limit on a path, a git remote or a heading.
pub const MAX_PATH_BYTES: usize = 4096;
/// The limit on the name of a session, a member or a source.
pub const MAX_NAME_BYTES: usize = 200;
/// The limit on a member's name in a record. One from a token can be longer than a caller may give.
pub const MAX_IDENTITY_BYTES: usize = 1024;
pub const MAX_REASON_BYTES: usize = 1024;
pub const MAX_METADATA_BYTES: usize = 64 * 1024;
pub const MAX_CURSOR_BYTES: usize = 2048;
pub const MAX_ID_BYTES: usize = 64;
pub const MAX_TAGS: usize = 32;
pub const MAX_TAG_BYTES: usize = 100;
/// How many `remotes` a call may name beside its `repo`.
pub const MAX_REMOTES: usize = 8;
/// The largest `limit` of a search or a list.
pub const MAX_RESULTS: usize = 100;
/// The `limit` of a call that gives none.
pub const DEFAULT_RESULTS: usize = 10;
/// How many records one import may bring.
pub const MAX_RECORDS: usize = 500;
