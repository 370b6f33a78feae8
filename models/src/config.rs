//! Which models the operator chose. A bad choice is kept as its error, so that all else works.

use std::path::Path;

use anyhow::{Result, anyhow};

use crate::catalog::{self, Model};
use crate::protocol::{ModelInfo, Provider, Role};
use crate::remote::settings::{Endpoint, Table};

/// The server that a table names, none for the role's default, or what is wrong with the table.
pub type EndpointSetting = Result<Option<Endpoint>, String>;

#[derive(Clone)]
pub struct ModelConfig {
    /// Runs when `embedding` names no server.
    pub builtin: &'static Model,
    pub embedding: EndpointSetting,
    pub chat: EndpointSetting,
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self { builtin: catalog::DEFAULT, embedding: Ok(None), chat: Ok(None) }
    }
}

/// A relative `key_file` is in the folder `keys`.
pub fn read(role: Role, table: Option<&toml::Value>, keys: &Path) -> EndpointSetting {
    let read = |table: &toml::Value| -> Result<_> {
        let mut table: Table = table.clone().try_into()?;
        let default = if role == Role::Embedding { "builtin" } else { "none" };
        if table.provider.eq_ignore_ascii_case(default) {
            return Ok(None);
        }
        table.key_file = table.key_file.map(|file| keys.join(file));
        let endpoint = Endpoint::new(table)?;
        if role == Role::Embedding {
            endpoint.info()?;
        }
        Ok(Some(endpoint))
    };
    let fault = |error| format!("[{role}] in agent-memory.toml: {error:#}").replace('\n', " ");
    table.map_or(Ok(None), read).map_err(|error| fault(error).trim_end().into())
}

impl ModelConfig {
    pub fn uses_builtin(&self) -> bool {
        matches!(self.embedding, Ok(None))
    }

    pub fn has_chat(&self) -> bool {
        !matches!(self.chat, Ok(None))
    }

    /// The embedding model.
    pub fn info(&self) -> Result<ModelInfo> {
        match &self.embedding {
            Ok(None) => Ok(self.builtin.info()),
            Ok(Some(endpoint)) => endpoint.info(),
            Err(fault) => Err(anyhow!("{fault}")),
        }
    }

    /// Every other server that text is sent to.
    pub fn endpoints(&self) -> Result<Vec<&Endpoint>> {
        let chosen =
            [&self.embedding, &self.chat].map(|chosen| chosen.as_ref().map(Option::as_ref));
        let named = chosen.into_iter().filter_map(Result::transpose);
        named.map(|endpoint| endpoint.map_err(|fault| anyhow!("{fault}"))).collect()
    }

    pub fn needs_network(&self) -> Result<bool> {
        Ok(self.endpoints()?.iter().any(|endpoint| endpoint.table.socket.is_none()))
    }

    /// As the settings tell it, before anything is asked.
    pub fn describe(&self, role: Role) -> Provider {
        let is_embedding = role == Role::Embedding;
        let chosen = if is_embedding { &self.embedding } else { &self.chat };
        let (name, model) = match chosen {
            Ok(Some(endpoint)) => (endpoint.api.to_string(), Some(endpoint.table.model.clone())),
            Ok(None) if is_embedding => ("builtin".into(), Some(self.builtin.info().identity)),
            Ok(None) => ("none".into(), None),
            Err(_) => ("misconfigured".into(), None),
        };
        let endpoint = chosen.as_ref().ok().and_then(Option::as_ref);
        Provider {
            role,
            name,
            host: endpoint.map(|endpoint| endpoint.host().into()),
            model,
            dimension: self.info().ok().filter(|_| is_embedding).map(|info| info.dimension),
            local: endpoint.is_none_or(Endpoint::is_local),
            available: chosen.is_ok() && (is_embedding || self.has_chat()),
            error: chosen.as_ref().err().cloned(),
            starting: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn embedding(text: &str) -> EndpointSetting {
        let table = toml::from_str(&text.replace("; ", "\n")).unwrap();
        read(Role::Embedding, Some(&table), Path::new("/keys"))
    }

    #[test]
    fn a_cloud_is_reached_only_by_its_name_or_its_address() {
        let place = |text| {
            let endpoint = embedding(&format!("model = 'm'; dimension = 8; {text}"));
            endpoint.map(|endpoint| endpoint.map(|it| (it.url.to_string(), it.is_local())))
        };
        assert!(place("provider = 'openai'").unwrap_err().contains("url is missing"));
        for (text, url, is_local) in [
            ("provider = 'Ollama'", "http://127.0.0.1:11434/", true),
            ("provider = 'openai'; url = 'http://[::1]:80'", "http://[::1]/v1", true),
            (
                "provider = 'openai'; url = 'http://localhost.test/a'",
                "http://localhost.test/a",
                false,
            ),
            (
                "provider = 'gemini'; key_file = 'k'",
                "https://generativelanguage.googleapis.com/v1beta",
                false,
            ),
        ] {
            assert_eq!(place(text), Ok(Some((url.into(), is_local))));
        }
        assert_eq!(place("provider = 'builtin'"), Ok(None));
    }

    #[test]
    fn a_bad_table_names_its_fault() {
        for (text, fault) in [
            ("model = 'm'", "choose openai, ollama or gemini"),
            ("provider = 'ollama'; model = 'm'", "dimension is missing"),
            ("provider = 'ollama'; model = 'm'; dimension = 4097", "4096 at most"),
            ("provider = 'ollama'; model = 'm'; api_key = 'k'", "unknown field `api_key`"),
            ("provider = 'gemini'; model = 'm'", "needs a key_file"),
            ("provider = 'openai'; model = 'm'; url = 'localhost:80'", "must start with http"),
            ("provider = 'openai'; model = 'm'; url = 'http://u:p@h'", "no credentials"),
        ] {
            let error = embedding(text).unwrap_err();
            assert!(error.contains(fault), "{error}");
        }
    }
}
