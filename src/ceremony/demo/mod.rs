//! The project that `demo` works on. It needs only bash and git.

use std::path::Path;

use anyhow::Result;

use crate::{
    host::git::Repo,
    store::{amend::replace, project::Project},
};

const FILES: [(&str, &str); 4] = [
    ("src/text.sh", include_str!("text.sh")),
    ("tests/run.sh", include_str!("run.sh")),
    ("agent.sh", include_str!("agent.sh")),
    (".gap-loop/config.yaml", include_str!("config.yaml")),
];

pub fn create(folder: &Path) -> Result<Project> {
    Repo::init(folder)?;
    FILES.iter().try_for_each(|(path, text)| replace(&folder.join(path), text.as_bytes()))?;
    let project = Project::find(folder)?;
    commit(&project, "Add text helpers and their tests")?;
    Ok(project)
}

/// Commits the working tree, as the project's maintainer would.
pub fn commit(project: &Project, message: &str) -> Result<()> {
    let repo = &project.repo;
    let parent = repo.resolve("HEAD");
    let commit = repo.commit(&repo.snapshot()?, &Vec::from_iter(&parent), message)?;
    repo.git(&["reset", "--quiet", commit.as_str()])?;
    Ok(())
}
