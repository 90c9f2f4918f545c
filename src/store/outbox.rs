//! The outbox: what a cycle leaves for `publish`, in a folder that can travel between jobs.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{amend::replace, branch::Branch};
use crate::{
    host::{git::Repo, secrets},
    model::{ids::CommitId, report::Report},
};

pub const VERSION: u32 = 1;
pub const MANIFEST: &str = "manifest.json";
pub const REPORT: &str = "report.json";
pub const BUNDLE: &str = "branches.bundle";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub base_branch: String,
    pub base: CommitId,
    pub staging: Move,
    pub state: Move,
}

/// Where a branch should go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    /// Where the cycle saw it on `origin`.
    pub from: Option<CommitId>,
    /// Nothing if there is no such branch yet.
    pub to: Option<CommitId>,
}

impl From<&Branch> for Move {
    fn from(branch: &Branch) -> Self {
        Self { from: branch.remote.clone(), to: branch.tip.clone() }
    }
}

/// Each file is replaced whole, and the manifest last. The bundle only gains commits, so an outbox
/// whose writer was killed still holds all that its manifest names.
pub fn write(folder: &Path, repo: &Repo, manifest: &Manifest, report: &Report) -> Result<()> {
    let written = || -> Result<()> {
        fs::create_dir_all(folder)?;
        let (mut wanted, mut known) = (Vec::new(), vec![format!("^{}", manifest.base)]);
        for (name, Move { from, to }) in
            [(super::STAGING_BRANCH, &manifest.staging), (super::STATE_BRANCH, &manifest.state)]
        {
            if to.as_ref().is_some_and(|to| Some(to) != from.as_ref() && !repo.is_ancestor(to, &manifest.base)) {
                wanted.push(format!("refs/heads/{name}"));
                known.extend(
                    from.iter()
                        .zip(to)
                        .filter(|(from, to)| repo.is_ancestor(from, to))
                        .map(|(from, _)| format!("^{from}")),
                );
            }
        }
        let bundle = std::path::absolute(folder.join(BUNDLE))?;
        if wanted.is_empty() {
            crate::host::git::remove(&bundle)?;
        } else {
            let create = ["bundle", "create", "--quiet", &bundle.to_string_lossy()].map(String::from);
            repo.git(&[&create[..], &wanted, &known].concat())?;
        }
        replace(&folder.join(REPORT), secrets::redact(&serde_json::to_string(report)?).as_bytes())?;
        Ok(replace(&folder.join(MANIFEST), &serde_json::to_vec_pretty(manifest)?)?)
    };
    written().with_context(|| format!("could not write the outbox in {}", folder.display()))
}
