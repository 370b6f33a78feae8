//! Reads a document, or what stands under one of its headings, a page at a time.

use agent_memory_api::tools::{DocumentPage, GetDocument};

use super::read;
use crate::domain::document;
use crate::domain::failure::Outcome;
use crate::service::call::Call;
use crate::service::paging;

pub async fn get(call: &Call, request: GetDocument) -> Outcome<DocumentPage> {
    let GetDocument { path, source, heading, cursor } = request;
    let tx = call.read().await?;
    let (source, path) = read::locate(&tx, source.as_deref(), &path).await?;
    let mut sections = tx.document(&source, &path).await?;
    if let Some(heading) = heading {
        sections = read::under(sections, &heading)?;
    }
    // The cursor has a digest of the text, so no page comes from another version of the file.
    let digest = document::digest_of(&sections);
    if let Some([next, of]) = paging::read_cursor::<[String; 2]>(cursor.as_deref())? {
        let place = sections.iter().position(|it| it.id.as_str() == next && of == digest);
        sections.drain(..place.ok_or_else(paging::bad_cursor)?);
    }
    call.commit(tx, &[]).await?;

    let contents = paging::page(sections.iter().map(|it| it.part.content.as_str()), usize::MAX);
    let (shown, rest) = sections.split_at(contents.len());
    Ok(DocumentPage {
        source,
        path,
        start_line: shown.first().map_or(1, |section| section.part.start_line),
        end_line: shown.last().map_or(0, |section| section.part.lines().1),
        content: contents.concat(),
        next_cursor: rest.first().map(|section| paging::cursor((&section.id, &digest))),
    })
}
