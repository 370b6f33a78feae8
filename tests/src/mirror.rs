//! Stands in for conda-forge and the model hub on a host, with files that this machine has fetched.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use agent_memory_models::catalog::DEFAULT;
use serde_json::{Value, json};

use crate::Host;
use crate::built::model_files;
use crate::sandbox::POSTGRES;

impl Host {
    /// Serves the default model under `http://localhost/hub`, and the packages of the tests' own
    /// PostgreSQL as the channel `http://localhost/conda-forge`.
    pub fn start_mirror(&self) {
        for file in model_files(DEFAULT.name) {
            let folder = format!("mirror/hub/{}/resolve/{}", DEFAULT.repository, DEFAULT.commit);
            self.share(&file, &format!("{folder}/{}", file.file_name().unwrap().display()));
        }
        let mut indexes = BTreeMap::from([("noarch".to_owned(), json!({}))]);
        for entry in POSTGRES.with_file_name("conda-meta").read_dir().unwrap().flatten() {
            if entry.file_name() == "history" {
                continue;
            }
            let installed: Value =
                serde_json::from_slice(&fs::read(entry.path()).unwrap()).unwrap();
            let [platform, file, unpacked] =
                ["subdir", "fn", "extracted_package_dir"].map(|it| installed[it].as_str().unwrap());
            let archive = Path::new(unpacked).with_file_name(file);
            self.share(&archive, &format!("mirror/conda-forge/{platform}/{file}"));
            let list = if file.ends_with(".conda") { "packages.conda" } else { "packages" };
            let record = &mut indexes.entry(platform.into()).or_default()[list][file];
            for field in ["name", "version", "build", "build_number", "depends", "sha256", "size"] {
                record[field] = installed[field].clone();
            }
        }
        self.run("cp -r /share/mirror/. /var/www/html; chmod -R a+rX /var/www/html").ok();
        for (platform, index) in indexes {
            let path = format!("/var/www/html/conda-forge/{platform}/repodata.json");
            self.write("root", &path, &index.to_string());
        }
        self.run("systemctl start nginx").ok();
    }
}
