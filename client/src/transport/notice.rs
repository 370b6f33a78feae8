//! One message for the user, which a hook shows at the next session start or prompt.

use crate::user_files::session_files;

const SUBJECT: &str = "notice for the user";

pub fn leave(text: &str) {
    session_files::write(SUBJECT, text);
}

/// Only one caller gets it.
pub fn take() -> Option<String> {
    let notice = session_files::read(SUBJECT)?;
    if session_files::remove(SUBJECT) { Some(notice) } else { None }
}
