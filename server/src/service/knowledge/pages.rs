//! Reads a document, or what stands under one of its headings, a page at a time.

use agent_memory_api::tools::{DocumentPage, GetDocument};

use super::read;
use crate::domain::document::{self, Section};
use crate::domain::failure::Outcome;
use crate::service::call::Call;
use crate::service::paging;

pub async fn get(call: &Call, request: GetDocument) -> Outcome<DocumentPage> {
    let GetDocument { path, source, heading, line, cursor } = request;
    let tx = call.read().await?;
    let (source, path) = read::locate(&tx, source.as_deref(), &path).await?;
    let mut sections = tx.document(&source, &path).await?;
    if let Some(heading) = heading {
        sections = read::under(sections, &heading)?;
        if let Some(line) = line {
            keep_the_heading_above(line, &mut sections);
        }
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

/// `sections` stand under one or more headings with the same title.
fn keep_the_heading_above(line: i32, sections: &mut Vec<Section>) {
    // A long section is stored in several parts, of which only the first opens with its heading.
    let opens_with_a_heading = |it: &Section| {
        let mut lines = it.part.content.trim_start().lines();
        lines.next().is_some_and(|first| first.starts_with('#'))
            || lines
                .next()
                .is_some_and(|second| second.starts_with("==") || second.starts_with("--"))
    };
    let mut starts = vec![0];
    for (place, section) in sections.iter().enumerate().skip(1) {
        let (own, above) = (&section.part.trail, &sections[starts[starts.len() - 1]].part.trail);
        let follows_a_gap = sections[place - 1].part.lines().1 + 1 < section.part.start_line;
        if !own.starts_with(above)
            || own == above && (follows_a_gap || opens_with_a_heading(section))
        {
            starts.push(place);
        }
    }
    let chosen =
        starts.iter().rposition(|start| sections[*start].part.start_line <= line).unwrap_or(0);
    sections.truncate(starts.get(chosen + 1).copied().unwrap_or(sections.len()));
    sections.drain(..starts[chosen]);
}
