//! Finds the tenants' sources, and those that several tenants share.

use anyhow::{Result, ensure};

use crate::domain::document::Source;
use crate::host::installation::{Installation, Tenants};
use crate::service::call::CuratorCall;

/// A source, with the operator's call in the tenant that has it.
pub type TenantSource = (CuratorCall, Source);

/// The sources of these tenants, or only those with this name or path.
pub async fn find(
    installation: &Installation,
    tenants: &Tenants,
    name: Option<&str>,
) -> Result<Vec<TenantSource>> {
    let path = name.and_then(|name| std::fs::canonicalize(name).or(std::path::absolute(name)).ok());
    let mut found = Vec::new();
    for call in installation.calls(tenants, "docs").await? {
        let sources = call.read().await?.sources().await?;
        let by_name = sources.iter().any(|source| name == Some(&source.name));
        let is_meant = |source: &Source| match name {
            Some(name) if by_name => source.name == name,
            Some(_) => path.as_ref() == Some(&source.folder.path),
            None => true,
        };
        found.extend(sources.into_iter().filter(is_meant).map(|source| (call.another(), source)));
    }
    if let Some(name) = name {
        ensure!(!found.is_empty(), "there is no source {name:?}; `docs list` shows them");
    }
    Ok(found)
}

pub fn overlap(one: &Source, other: &Source) -> bool {
    let (one, other) = (&one.folder.path, &other.folder.path);
    one.starts_with(other) || other.starts_with(one)
}

/// Warns of each source where one tenant's notes can become what another reads.
pub fn cross_tenant_warnings(sources: &[TenantSource]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (writer, source) in sources.iter().filter(|(_, source)| source.promote.is_some()) {
        for (reader, _) in sources.iter().filter(|(_, other)| overlap(source, other)) {
            let (writer, reader, name) =
                (&writer.caller.tenant, &reader.caller.tenant, &source.name);
            warnings.extend((writer != reader).then(|| {
                format!(
                    "the tenant {reader} also reads {name}, and so will read the notes of \
                     {writer} that are promoted there"
                )
            }));
        }
    }
    warnings
}
