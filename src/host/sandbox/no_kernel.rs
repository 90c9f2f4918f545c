//! Stands in for `kernel.rs` on systems other than Linux, where only the environment is filtered.

use std::path::PathBuf;

use super::access::Access;

pub struct Confinement;

pub fn confines_files() -> bool {
    false
}

impl Confinement {
    pub fn without_files() -> Self {
        Self
    }

    pub fn of_files(_: &[(PathBuf, Access)]) -> anyhow::Result<Self> {
        anyhow::bail!("confining files needs Linux")
    }

    pub fn enter(&self) -> std::io::Result<()> {
        Ok(())
    }

    pub fn describe(&self) -> String {
        "files are not confined (that needs Linux)".into()
    }
}
