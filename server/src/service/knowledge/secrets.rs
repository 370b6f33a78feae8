//! Finds and masks the secrets that were indexed before a masking rule knew them. It goes by the
//! stored text, so it also works for a source whose folder is gone.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::domain::document::{Document, Fingerprint, Section};
use crate::domain::text::masking;
use crate::domain::text::outline::{self, Format};
use crate::service::call::CuratorCall;
use crate::store::admin::secrets::{Finding, Holder};

/// The sections that today's rules would change. With `apply`, it changes them.
pub async fn check(call: &CuratorCall, apply: bool) -> Result<Vec<Finding>> {
    let (sources, mut found) = (call.read().await?.sources().await?, Vec::new());
    for source in sources {
        let paths = call.read().await?.fingerprints(&source.name).await?.into_keys();
        for path in BTreeSet::from_iter(paths) {
            let tx = call.write().await?;
            if apply && tx.lock_source(&source.name).await?.is_none() {
                break;
            }
            let sections = tx.document(&source.name, &path).await?;
            // As a whole, since a secret and its name can be in different sections.
            let text: String = sections.iter().map(|it| it.part.content.as_str()).collect();
            let (masked, kinds) = masking::mask_in_place(&text);
            found.extend(changed(&sections, &text, &masked).map(|section| Finding {
                tenant: call.caller.tenant.clone(),
                kind: Holder::Section,
                id: section.citation(),
                version: None,
                is_in_content: false,
                secrets: kinds.iter().copied().collect(),
            }));
            if apply && !kinds.is_empty() {
                // With no fingerprint, the next sync reads the file again.
                let fingerprint = Fingerprint { stamp: String::new(), digest: String::new() };
                let parts = outline::parts(Format::of(&path), &masked);
                let document = Document { path, fingerprint, parts, definitions: Vec::new() };
                tx.replace_documents(&source, &[document], &[]).await?;
            }
            tx.commit().await?;
        }
    }
    Ok(found)
}

/// The sections with a line that differs. Masking keeps the numbers of lines.
fn changed<'a>(
    sections: &'a [Section],
    text: &str,
    masked: &str,
) -> impl Iterator<Item = &'a Section> {
    let lines = text.lines().zip(masked.lines()).zip(1..);
    let numbers: BTreeSet<i32> =
        lines.filter(|((old, new), _)| old != new).map(|(_, n)| n).collect();
    sections.iter().filter(move |section| {
        let (first, last) = section.part.lines();
        numbers.range(first..=last).next().is_some()
    })
}
