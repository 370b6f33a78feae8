//! The part of migration 8 that SQL cannot do. It gives every stored project name its key, which
//! merges the projects whose names differ only in spelling or in the form of a git remote.

use std::collections::HashMap;

use agent_memory_api::project;
use anyhow::Result;
use tokio_postgres::Transaction;

/// The versions that have one name, and came by it in one way.
struct Use {
    name: String,
    /// The git remote, if that is what gave the name.
    remote: Option<String>,
    /// Empty for team notes.
    private_to: String,
}

/// The names that one tenant's projects get. What only a private note knows, such as a spelling,
/// reaches none but its author's notes.
#[derive(Default)]
struct Names {
    /// From a key that an earlier reading of a remote gave, to the one that it gives now.
    renamed: HashMap<String, String>,
    /// By key and by who may see it.
    spellings: HashMap<(String, String), String>,
}

pub async fn convert(tx: &Transaction<'_>) -> Result<()> {
    for row in tx.query("SELECT name FROM tenants", &[]).await? {
        let tenant: &str = row.get(0);
        let uses = uses(tx, tenant).await?;
        let names = Names::of(&uses);
        for old in &uses {
            convert_notes(tx, tenant, old, names.of_use(old)).await?;
        }
        convert_other_tables(tx, tenant, &names).await?;
    }
    Ok(())
}

/// Those with the most notes come first, so that their spelling is the one that stays.
async fn uses(tx: &Transaction<'_>, tenant: &str) -> Result<Vec<Use>> {
    let sql = "SELECT project, CASE scope_source WHEN 'repo' THEN repo END, coalesce(private_to, '')
               FROM notes WHERE tenant = $1 GROUP BY 1, 2, 3
               ORDER BY sum(count(DISTINCT id)) OVER (PARTITION BY project, coalesce(private_to, ''))
                        DESC, min(created_at)";
    let rows = tx.query(sql, &[&tenant]).await?.into_iter();
    Ok(rows.map(|it| Use { name: it.get(0), remote: it.get(1), private_to: it.get(2) }).collect())
}

impl Use {
    /// The key that its remote gives today.
    fn remote_key(&self) -> Option<String> {
        let name = project::of_remote(self.remote.as_ref()?)?;
        // An imported note may say that it had its project from a remote, and have another.
        let is_related = project::of_remote(&self.name)
            .is_some_and(|old| project::short_name(&old) == project::short_name(&name));
        (is_related && name.len() <= crate::domain::note::MAX_PROJECT_BYTES).then_some(name)
    }
}

impl Names {
    fn of(uses: &[Use]) -> Self {
        let mut names = Self::default();
        for team in uses.iter().filter(|it| it.private_to.is_empty()) {
            if let Some(new) = team.remote_key() {
                names.renamed.entry(project::key(&team.name)).or_insert(new);
            }
        }
        for old in uses {
            let place = (project::key(&old.name), old.private_to.clone());
            names.spellings.entry(place).or_insert_with(|| project::spelling(&old.name));
        }
        names
    }

    fn of_use(&self, old: &Use) -> String {
        match old.remote_key() {
            Some(key) => self.spelling(key, &old.private_to),
            None => self.of_name(&old.name, &old.private_to),
        }
    }

    fn of_name(&self, name: &str, private_to: &str) -> String {
        let key = project::key(name);
        match self.renamed.get(&key) {
            _ if key.is_empty() => "general".into(),
            Some(renamed) => self.spelling(renamed.clone(), private_to),
            None => self.known(&key, private_to).unwrap_or_else(|| project::spelling(name)),
        }
    }

    fn spelling(&self, key: String, private_to: &str) -> String {
        self.known(&key, private_to).unwrap_or(key)
    }

    fn known(&self, key: &str, private_to: &str) -> Option<String> {
        let seen_by = |reader: &str| self.spellings.get(&(key.into(), reader.into()));
        seen_by("").or(seen_by(private_to)).cloned()
    }
}

async fn convert_notes(tx: &Transaction<'_>, tenant: &str, old: &Use, name: String) -> Result<()> {
    let key = project::key(&name);
    if name == old.name && key == old.name {
        return Ok(());
    }
    // A note that two such projects both had stays twice. The later gets a digest of its own, as the index
    // that decides the race between equal writes admits only one.
    let sql = r"WITH new AS (
                    SELECT id, version, sha256(
                        convert_to($5, 'UTF8') || '\x00'::bytea
                        || convert_to(CASE visibility WHEN 'private' THEN author ELSE '' END, 'UTF8')
                        || '\x00'::bytea || convert_to(content, 'UTF8')) AS digest
                    FROM notes WHERE tenant = $1 AND project = $2 AND project_spelling IS NULL
                      AND CASE scope_source WHEN 'repo' THEN repo END IS NOT DISTINCT FROM $3
                      AND coalesce(private_to, '') = $4)
                UPDATE notes n SET project = $5, project_spelling = nullif($6::text, $5),
                    digest = CASE WHEN n.version = 1 AND n.valid_to IS NULL AND EXISTS (
                                      SELECT FROM notes twin
                                      WHERE (twin.digest, twin.tenant) = (new.digest, $1)
                                        AND twin.id <> n.id AND twin.version = 1
                                        AND twin.valid_to IS NULL)
                                  THEN sha256(new.digest || convert_to(n.id, 'UTF8'))
                                  ELSE new.digest END
                FROM new WHERE (n.tenant, n.id, n.version) = ($1, new.id, new.version)";
    tx.execute(sql, &[&tenant, &old.name, &old.remote, &old.private_to, &key, &name]).await?;
    Ok(())
}

async fn convert_other_tables(tx: &Transaction<'_>, tenant: &str, names: &Names) -> Result<()> {
    for table in ["routes", "sources", "sections"] {
        let sql = format!("SELECT DISTINCT project FROM {table} WHERE tenant = $1");
        for row in tx.query(&sql, &[&tenant]).await? {
            let old: &str = row.get(0);
            let name = names.of_name(old, "");
            let new = if table == "sections" { project::key(&name) } else { name };
            let sql = format!(
                "UPDATE {table} SET project = $3 WHERE tenant = $1 AND project = $2 AND $2 <> $3"
            );
            tx.execute(&sql, &[&tenant, &old, &new]).await?;
        }
    }
    let sql = "UPDATE summaries s SET (projects, project_keys) = (
                   SELECT coalesce(array_agg(name ORDER BY first), '{}'),
                          coalesce(array_agg(project ORDER BY first), '{}')
                   FROM (SELECT project, min(coalesce(project_spelling, project)) AS name,
                                min(created_at) AS first
                         FROM notes WHERE tenant = $1 AND id = ANY (s.notes) AND valid_to IS NULL
                         GROUP BY project) p)
               WHERE tenant = $1";
    Ok(tx.execute(sql, &[&tenant]).await.map(drop)?)
}
