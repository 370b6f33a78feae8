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
/// How many origins an imported record may name under `replaces`.
pub const MAX_REPLACED: usize = 100;
/// How many `files` a note may name.
pub const MAX_FILES: usize = 32;
/// The limit on a path within a repository.
pub const MAX_FILE_BYTES: usize = 1024;
pub const MAX_BRANCH_BYTES: usize = 255;
pub const MAX_COMMIT_BYTES: usize = 72;
/// How many notes one note may be in conflict with, be distinct from, or supersede in one call.
pub const MAX_PAIRS: usize = 32;
/// How many paths, and how many names, a hook may ask about.
pub const MAX_PLACES: usize = 500;
/// The largest `depth` of a walk through the graph.
pub const MAX_DEPTH: usize = 3;
/// The largest `limit` of such a walk.
pub const MAX_NODES: usize = 200;
/// How many reasons of a note's ratings an export carries.
pub const MAX_RATING_REASONS: usize = 50;
/// How many tasks a note's `when` may have, and the limit on each.
pub const MAX_WHEN: usize = 8;
pub const MAX_WHEN_BYTES: usize = 200;
pub const MAX_GLOBS: usize = 16;
pub const MAX_COMMANDS: usize = 16;
/// The limit on an entry of `globs` or `commands`.
pub const MAX_PATTERN_BYTES: usize = 256;
pub const MAX_ERRORS: usize = 8;
pub const MAX_ERROR_BYTES: usize = 1024;
/// How many rows of the record one call may bring.
pub const MAX_TELLINGS: usize = 500;
/// How many notes a reply names as being near a prompt's subject.
pub const MAX_NEARBY: usize = 40;
