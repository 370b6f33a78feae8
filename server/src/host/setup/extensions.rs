//! Updates the database's extensions after their packages have been upgraded.

use anyhow::Result;

use super::database::act_as_peer;
use crate::host::installer::Installer;
use crate::service::site::Site;
use crate::store::Login;
use crate::store::admin::extensions::outdated;

pub const HOW_TO_UPDATE: &str = "run `agent-memory setup --database-url URL` with a superuser";

pub async fn update(installer: &mut Installer, superuser: &Login) -> Result<()> {
    for extension in outdated(superuser).await? {
        if installer.will(format!("update {extension}")) {
            extension.update(superuser).await?;
        }
    }
    Ok(())
}

/// For a PostgreSQL of the operator's own. Without a login from them, it tries the account
/// `postgres`, which a packaged server on this host admits.
pub async fn update_in_own_database(
    installer: &mut Installer,
    site: &Site,
    superuser: Option<Login>,
) -> Result<()> {
    // A later step names a database that does not answer.
    let pending = async { outdated(&site.owner_login()?).await }.await.unwrap_or_default();
    let superuser = superuser.or_else(|| {
        let address = &site.database;
        address.is_a_socket().then(|| format!("{address} user=postgres").parse().ok())?
    });
    for extension in pending {
        let outcome = match &superuser {
            Some(_) if !installer.will(format!("update {extension}")) => Ok(()),
            Some(login) => {
                let _acting = act_as_peer(login)?;
                extension.update(login).await
            }
            None => Err(anyhow::anyhow!("it takes a superuser")),
        };
        if let Err(error) = outcome {
            installer.advice.push(format!("cannot update {extension}: {error:#}; {HOW_TO_UPDATE}"));
        }
    }
    Ok(())
}
