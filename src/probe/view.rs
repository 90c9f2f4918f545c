//! Views: folders that hold only the files of one scope, for as long as its checks run.
//!
//! Probes can write the folder that holds all views. So a view is built and taken apart elsewhere,
//! where none of them can swap a folder for a link while gap-loop writes through it.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};

use super::{
    builds::{build_caches, drop_products},
    scope::Scope,
    site::{Site, lend},
};
use crate::{
    host::{
        git::{Repo, TreeFile, remove},
        sandbox::Sandbox,
    },
    model::ids::Digest,
    store::rules::Rules,
};

/// What all views of one tree share.
pub struct Views<'a> {
    site: &'a Site<'a>,
    files: &'a [TreeFile],
    /// Whether only git can write the files as a checkout has them. The site then holds the tree.
    is_converted: bool,
    /// Each folder of installed packages: its path in the tree, and where it really is.
    packages: Vec<(String, PathBuf)>,
    /// It hides the site's own tree, so that no link or editable install leads out of a scope.
    pub sandbox: Arc<Sandbox>,
}

pub struct View {
    pub root: PathBuf,
    top: PathBuf,
    workshop: PathBuf,
}

impl<'a> Views<'a> {
    pub fn new(site: &'a Site<'a>, rules: &Rules, files: &'a [TreeFile], is_converted: bool) -> Result<Self> {
        let (views, workshop) = (site.private("views"), site.private("workshop"));
        remove(&workshop)?;
        [&views, &workshop].into_iter().try_for_each(fs::create_dir_all)?;
        let mut packages = site.packages(files, rules);
        let mut policy = site.policy(rules, &[]);
        policy.writable.retain(|path| !path.starts_with(site.root()));
        policy.writable.push(views.clone());
        policy.readable = packages.iter().map(|(_, real)| real.clone()).collect();
        for (path, real) in &mut packages {
            let name = format!("packages-{}", Digest::of([&*path]));
            let folder = real.file_name().unwrap_or_default().to_owned();
            fs::create_dir(workshop.join(&name))?;
            lend(real, &workshop.join(&name).join(&folder))?;
            put(&workshop.join(&name), &views.join(&name))?;
            *real = views.join(name).join(folder);
        }
        Ok(Self { site, files, is_converted, packages, sandbox: Arc::new(Sandbox::new(policy)?) })
    }

    /// `twin` tells two views of one scope apart. `workdir` is made even if no file is in it.
    pub fn open(&self, scope: &Scope, twin: &str, workdir: &str) -> Result<View> {
        let (name, views) = (format!("{}{twin}", &scope.name.as_str()[..16]), self.site.private("views"));
        let (top, workshop) = (views.join(&name), self.site.private("workshop").join(&name));
        // Some tools take the project's name from its folder.
        let project = self.site.root().file_name().unwrap_or_default();
        let (root, files) = (workshop.join(project), self.files_of(scope));
        let built = || {
            fs::create_dir(&workshop)?;
            fs::create_dir(&root)?;
            self.site.export(&files, &root, self.is_converted)?;
            let caches = build_caches(files.iter().copied()).into_iter().filter(|path| !is_environment(path));
            let caches = caches.map(|path| {
                let kept = views.join(format!("built-{}", Digest::of([&name, &path])));
                // It is there already, or the build says why it cannot be.
                _ = fs::create_dir(&kept).or_else(|_| drop_products(&kept));
                (path, kept)
            });
            for (path, real) in caches.chain(self.packages.iter().cloned()) {
                let link = root.join(path);
                if link.parent().is_some_and(|folder| is_real_folder(folder, &root)) && !link.exists() {
                    _ = symlink(real, link);
                }
            }
            let mut folder = root.clone();
            for part in Path::new(workdir) {
                folder.push(part);
                if folder.is_symlink() || (!folder.exists() && fs::create_dir(&folder).is_err()) {
                    break;
                }
            }
            anyhow::Ok(put(&workshop, &top)?)
        };
        built().with_context(|| format!("could not prepare {}", top.display()))?;
        Ok(View { root: top.join(project), top, workshop })
    }

    pub fn files_of(&self, scope: &Scope) -> Vec<&'a TreeFile> {
        scope.files.iter().map(|&at| &self.files[at]).collect()
    }
}

/// Python's tools make these anew quickly, and refuse a link in their place.
fn is_environment(path: &str) -> bool {
    path.ends_with(".venv") || path.ends_with(".tox")
}

fn is_real_folder(folder: &Path, root: &Path) -> bool {
    folder == root || folder.canonicalize().is_ok_and(|real| real == folder)
}

/// Moves a folder into place, over whatever a run that was killed has left there.
fn put(built: &Path, place: &Path) -> std::io::Result<()> {
    fs::rename(built, place).or_else(|_| remove(place).and_then(|()| fs::rename(built, place)))
}

impl Drop for View {
    fn drop(&mut self) {
        // Only disk space is at stake.
        _ = fs::rename(&self.top, &self.workshop).and_then(|()| remove(&self.workshop));
    }
}

/// Whether an attribute makes a checkout's files differ from what git stores.
pub fn is_converted(repo: &Repo, files: &[TreeFile]) -> Result<bool> {
    for file in files.iter().filter(|file| file.path.rsplit('/').next() == Some(".gitattributes")) {
        let text = String::from_utf8_lossy(&repo.content(file)?).into_owned();
        if ["filter", "crlf", "ident", "encoding"].iter().any(|attribute| text.contains(attribute)) {
            return Ok(true);
        }
    }
    Ok(false)
}
