//! Embeds a folder once, however many tenants read it. Only the worker sees more than one tenant, so
//! it copies the vectors, and only those of sections that the taker has too. Notes are never shared.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use agent_memory_models::protocol::ModelInfo;
use anyhow::Result;

use crate::domain::caller::Tenant;
use crate::service::embedding;
use crate::store::Store;
use crate::store::corpus::Index;
use crate::store::index::Pending;

/// The tenants that one worker serves.
#[derive(Clone, Default)]
pub struct Peers {
    stores: Arc<Mutex<BTreeMap<Tenant, Store>>>,
    /// Held for one batch of sections, so that two tenants never embed the same one at once.
    pub turn: Arc<tokio::sync::Mutex<()>>,
}

impl Peers {
    pub fn add(&self, store: Store) {
        self.stores.lock().expect("no holder panics").insert(store.tenant().clone(), store);
    }

    pub fn remove(&self, tenant: &Tenant) {
        self.stores.lock().expect("no holder panics").remove(tenant);
    }

    /// Settles those of the sections that another tenant has vectors for. Says whether there were any.
    pub async fn lend(
        &self,
        taker: &Store,
        sections: &[Pending],
        model: &ModelInfo,
    ) -> Result<bool> {
        let mut lenders = self.stores.lock().expect("no holder panics").clone();
        lenders.remove(taker.tenant());
        if lenders.is_empty() {
            return Ok(false);
        }
        let wanted = taker.begin_as_worker().await?.wanted(sections).await?;
        for lender in lenders.values() {
            let ask = async {
                let tx = lender.begin_as_worker().await?;
                embedding::check_model(model, &tx.model)?;
                anyhow::Ok(tx.passages_of(&wanted).await?)
            };
            // Another tenant's fault must not stop this one, which can make the vectors itself.
            let found = ask.await.unwrap_or_default();
            if !found.is_empty() {
                let tx = taker.begin_as_worker().await?;
                embedding::check_model(model, &tx.model)?;
                tx.keep_fingerprint(model).await?;
                for (place, passages) in found {
                    let Pending { id, revision, .. } = &sections[place];
                    tx.settle(Index::Sections, (id, *revision), &passages).await?;
                }
                tx.commit().await?;
                return Ok(true);
            }
        }
        Ok(false)
    }
}
