//! The size that a page of results may reach, and the cursors that lead to the next.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::domain::failure::{Code, Failure, Outcome};

/// The size of a page's list. It leaves room for a cursor and warnings in a reply of 40,000 bytes.
pub const LIST_BYTES: usize = 35_000;

/// As many of `items` as fit a reply, up to `limit`, and always the first.
pub fn page<T: Serialize>(items: impl IntoIterator<Item = T>, limit: usize) -> Vec<T> {
    let mut bytes = 0;
    let fits = |item: &T| {
        let is_first = bytes == 0;
        bytes += bytes_in_a_list(item);
        is_first || bytes <= LIST_BYTES
    };
    items.into_iter().take(limit).take_while(fits).collect()
}

/// The size of an item as JSON, with the comma after it.
pub fn bytes_in_a_list(item: &impl Serialize) -> usize {
    to_json(item).len() + 1
}

/// The cursor for a place to go on from.
pub fn cursor(place: impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(to_json(&place))
}

pub fn read_cursor<T: DeserializeOwned>(cursor: Option<&str>) -> Outcome<Option<T>> {
    let read = |cursor| {
        let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?;
        // No text in the database has a NUL, so no cursor that it gave has.
        serde_json::from_slice(&json)
            .ok()
            .filter(|_| !json.windows(6).any(|part| part == br"\u0000"))
    };
    cursor.map(|cursor| read(cursor).ok_or_else(bad_cursor)).transpose()
}

pub fn bad_cursor() -> Failure {
    Code::InvalidArgument
        .because("cursor is not one that this kind of call gave you; start again without it")
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("results and places are JSON")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_ends_at_its_limit_or_its_size_but_has_its_first_item() {
        let count = |bytes: usize, limit| page(vec!["x".repeat(bytes); 9], limit).len();
        assert_eq!([count(1, 5), count(LIST_BYTES / 4, 5), count(LIST_BYTES * 2, 5)], [5, 3, 1]);
    }

    #[test]
    fn only_a_cursor_of_the_right_kind_is_read() {
        let read = |cursor: String| read_cursor::<(String,)>(Some(&cursor)).map_err(|it| it.code);
        assert_eq!(read(cursor(["api"])), Ok(Some(("api".into(),))));
        for bad in ["!".into(), cursor([1]), cursor(["a\0"])] {
            assert_eq!(read(bad), Err(Code::InvalidArgument));
        }
    }
}
