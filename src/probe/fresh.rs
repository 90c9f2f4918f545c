//! Whether a built artifact is older than what it is built from. A probe that read it would lie.

use std::{fs, path::Path, time::SystemTime};

use anyhow::Result;

use super::Subject;
use crate::{
    host::git::{Repo, TreeFile},
    store::{config::Artifact, source::join},
};

/// Why the artifact is stale, if it is. `rebuilt` is when the suite's `rebuild` started.
pub fn staleness(
    reads: &Artifact,
    repo: &Repo,
    subject: &Subject,
    root: &Path,
    files: &[TreeFile],
    rebuilt: Option<SystemTime>,
) -> Result<Option<String>> {
    let rules = &subject.rules;
    let path = join(&rules.prefix, &reads.artifact).unwrap_or_default();
    let Some(built) = oldest(&root.join(&path)) else { return Ok(Some(format!("{path} is not built"))) };
    if let Some(source) = &reads.source
        && fs::read(root.join(&rules.prefix).join(source)).ok() != fs::read(root.join(&path)).ok()
    {
        return Ok(Some(format!("{path} differs from {source}")));
    }
    let is_source = |file: &str| reads.sources.matches(rules.local(file)) && !Path::new(file).starts_with(&path);
    let committed = repo.id_at(&subject.tree, &path)?;
    let newer = match (rebuilt, &subject.near) {
        (Some(started), _) if built >= started => None,
        // A checkout gives files arbitrary times, so for a committed artifact only history can tell.
        (_, Some(near)) if committed.is_some() => match repo.commits_touching(near, &path)?.first() {
            Some(last) if repo.id_at(&repo.tree_of(last)?, &path)? == committed => {
                repo.changed_paths(&repo.tree_of(last)?, &subject.tree)?.into_iter().find(|file| is_source(file))
            }
            _ => None,
        },
        _ if committed.is_some() => None,
        _ => {
            let sources = files.iter().map(|file| &file.path).filter(|file| is_source(file));
            sources.into_iter().find(|file| oldest(&root.join(file)).is_some_and(|edited| edited > built)).cloned()
        }
    };
    Ok(newer.map(|source| format!("{path} is older than {source}")))
}

/// When a file, or the oldest file in a folder, was written.
fn oldest(path: &Path) -> Option<SystemTime> {
    match fs::symlink_metadata(path).ok()? {
        found if found.is_dir() => fs::read_dir(path).ok()?.flatten().filter_map(|entry| oldest(&entry.path())).min(),
        found => found.modified().ok(),
    }
}
