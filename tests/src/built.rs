//! What the build leaves in `target/`, and what is cached there.

use std::env;
use std::path::PathBuf;

use agent_memory_models::{catalog, files};

pub fn target_folder() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(3).unwrap().into()
}

/// A program of this workspace, from the same build as the running test.
pub fn program(name: &str) -> PathBuf {
    let path = env::current_exe().unwrap().ancestors().nth(2).unwrap().join(name);
    assert!(path.exists(), "{} is not built; run scripts/test", path.display());
    path
}

/// The files of an embedding model. The first use downloads them.
pub fn model_files(name: &str) -> Vec<PathBuf> {
    let model = catalog::find(name).unwrap();
    let folder = files::folder(&target_folder().join("tmp/models"), model);
    let paths: Vec<_> = model.files().iter().map(|file| folder.join(file.name)).collect();
    if !paths.iter().all(|path| path.exists()) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(files::download(model, &folder, |_, _| {})).unwrap();
    }
    paths
}
