//! Takes what `purge` and `mask` have erased out of the tables' and indexes' files.

use anyhow::Result;

use super::{Admin, dump};

/// Without `INDEX_CLEANUP`, a vacuum that finds few dead rows leaves their index entries.
pub(super) const VACUUM: &str = "VACUUM (ANALYZE, INDEX_CLEANUP ON)";

impl Admin {
    /// Dead rows, the planner's samples and the copy of an interrupted restore or trial all hold text.
    pub async fn vacuum_erased(&self) -> Result<()> {
        self.begin_staging().await?;
        self.drop_scratch().await?;
        self.end_staging().await?;
        let tables = dump::tables(&self.client).await?.into_iter().map(|table| table.name);
        let tables =
            tables.filter(|name| !["passages", "section_passages"].contains(&name.as_str()));
        let tables = Vec::from_iter(tables.chain(["tallies".into()])).join(", ");
        self.client.batch_execute(&format!("{VACUUM} {tables}")).await?;
        self.vacuum_vector_indexes().await?;
        Ok(self
            .client
            .batch_execute("UPDATE tenants SET needs_vacuum = false WHERE needs_vacuum")
            .await?)
    }

    /// True if something was erased, and the vacuum after it did not finish.
    pub async fn needs_vacuum(&self) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT FROM tenants WHERE needs_vacuum)";
        Ok(self.client.query_one(sql, &[]).await?.get(0))
    }
}
