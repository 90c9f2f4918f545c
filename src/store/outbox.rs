//! The outbox: what a cycle leaves for `publish`, in a folder that can travel between jobs.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{STAGING_BRANCH, STATE_BRANCH, amend::replace, branch::Branch, problem::Problem};
use crate::{
    host::{
        git::{Repo, remove},
        secrets,
    },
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
        for (name, Move { from, to }) in [(STAGING_BRANCH, &manifest.staging), (STATE_BRANCH, &manifest.state)] {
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
        // With no remote, each bundle would hold all past cycles, for an outbox that never leaves the clone.
        if wanted.is_empty() || (folder.starts_with(repo.common_dir()) && !repo.has_origin()) {
            remove(&bundle)?;
        } else {
            repo.bundle(&bundle, &[wanted, known].concat())?;
        }
        replace(&folder.join(REPORT), secrets::redact(&serde_json::to_string(report)?).as_bytes())?;
        Ok(replace(&folder.join(MANIFEST), &serde_json::to_vec_pretty(manifest)?)?)
    };
    written().with_context(|| format!("could not write the outbox in {}", folder.display()))
}

/// An outbox as it was found. Nothing in it is trusted.
pub struct Outbox {
    pub manifest: Manifest,
    pub report: Report,
    pub folder: PathBuf,
}

impl Outbox {
    pub fn exists(folder: &Path) -> bool {
        folder.join(MANIFEST).exists()
    }

    /// So that an earlier run's outbox cannot pass for that of a cycle that fails before it writes one.
    pub fn clear(folder: &Path) -> Result<()> {
        Ok(remove(&folder.join(MANIFEST))?)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            let problem = Problem::new(format!("there is no outbox in {}", folder.display()));
            return Err(problem.help("run `gap-loop cycle` first, or download its outbox to this folder").into());
        }
        let read = || -> Result<Self> {
            let json = |name: &str, most: u64| -> Result<serde_json::Value> {
                let path = within(folder.join(name), most)?;
                let mut value =
                    serde_json::from_slice(&fs::read(path)?).with_context(|| format!("{name} is not JSON"))?;
                // Before anything is escaped or cut short, which would hide a secret from a later look.
                secrets::redact_json(&mut value);
                Ok(value)
            };
            let manifest = json(MANIFEST, 1 << 16)?;
            ensure!(
                manifest["version"] == VERSION,
                "another version of gap-loop made it. Use the same one in both jobs"
            );
            let manifest: Manifest = serde_json::from_value(manifest).context(MANIFEST)?;
            let Manifest { base, staging, state, .. } = &manifest;
            for id in [&staging.from, &staging.to, &state.from, &state.to].into_iter().flatten().chain([base]) {
                let is_id = id.as_str().len() == 40 && id.as_str().bytes().all(|byte| byte.is_ascii_hexdigit());
                ensure!(is_id, "{MANIFEST} has {:?} for a commit", id.as_str());
            }
            let report = serde_json::from_value(json(REPORT, 64 << 20)?).context(REPORT)?;
            Ok(Self { manifest, report, folder: folder.to_owned() })
        };
        read().with_context(|| format!("the outbox in {} is refused", folder.display()))
    }

    /// Whether the cycle changed anything.
    pub fn has_news(&self) -> bool {
        let Manifest { base, staging, state, .. } = &self.manifest;
        state.to != state.from || (staging.to != staging.from && staging.to.as_ref() != Some(base))
    }

    /// Adds the bundle's objects to the repository, and moves no reference.
    pub fn unpack(&self, repo: &Repo) -> Result<()> {
        let bundle = std::path::absolute(self.folder.join(BUNDLE))?;
        if bundle.exists() {
            let is_ours = |name: &str| {
                name.strip_prefix("refs/heads/").is_some_and(|name| [STAGING_BRANCH, STATE_BRANCH].contains(&name))
            };
            repo.unbundle(&within(bundle, 1 << 30)?, is_ours)?;
        }
        let mut tips = [&self.manifest.staging.to, &self.manifest.state.to].into_iter().flatten();
        tips.try_for_each(|tip| repo.find_commit(tip).map(drop))
    }
}

/// The path of an ordinary file of at most `most` bytes. A link could name one of this job's own files.
pub fn within(path: PathBuf, most: u64) -> Result<PathBuf> {
    let metadata = path.symlink_metadata().with_context(|| format!("could not read {}", path.display()))?;
    ensure!(metadata.is_file(), "{} is not an ordinary file", path.display());
    ensure!(metadata.len() <= most, "{} is larger than {most} bytes", path.display());
    Ok(path)
}
