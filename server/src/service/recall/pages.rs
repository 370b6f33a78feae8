//! Pages through a search. Ranks move as notes are written, so a cursor names the record of what has
//! been shown, and not an offset.

use crate::domain::failure::{Notice, Outcome};
use crate::service::call::Call;
use crate::service::paging;
use crate::store::MemberTx;
use crate::store::events::{Recall, RecallKey};

/// How deep paging goes into one search. A list has no such limit.
const MAX_SHOWN: usize = 1000;

/// The ids that the pages before this cursor have shown.
pub async fn shown_before<Id: From<String>>(
    tx: &MemberTx,
    cursor: Option<&str>,
) -> Outcome<Vec<Id>> {
    let Some((at, request_id)) = paging::read_cursor(cursor)? else { return Ok(Vec::new()) };
    tx.shown_by(&RecallKey { at, request_id }).await?.ok_or_else(paging::bad_cursor)
}

/// Records a page of a search, and gives the cursor of the next.
pub async fn turn(
    call: &mut Call,
    tx: &MemberTx,
    recall: Recall<'_, impl AsRef<str> + Sync>,
    has_more: bool,
) -> Outcome<Option<String>> {
    let is_too_deep = has_more && recall.shown.len() >= MAX_SHOWN;
    let event = call.record_recall(tx, recall).await?;
    if is_too_deep {
        let message =
            format!("a search ends after {MAX_SHOWN} results; narrow it, or list without a query");
        call.warnings.add(Notice::PagingLimit, message);
    }
    Ok((has_more && !is_too_deep).then(|| paging::cursor((event.at, event.request_id))))
}
