//! Turns "this, except that" into the plain allow-list that Landlock takes.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Bound;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// The access at each marked path, which holds for all below it up to the next mark.
#[derive(Default)]
pub struct Map(BTreeMap<PathBuf, Access>);

impl Map {
    /// Replaces any earlier mark on the same path.
    pub fn mark(&mut self, path: &Path, access: Access) {
        self.0.insert(resolve(path), access);
    }

    /// The access that the nearest mark gives.
    pub fn at(&self, path: &Path) -> Option<Access> {
        resolve(path).ancestors().find_map(|folder| self.0.get(folder).copied())
    }

    pub fn overlay(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Paths to allow, each with all that is below it. A grant cannot be taken back further down,
    /// so a folder that holds something stricter is granted entry by entry.
    pub fn grants(&self) -> Vec<(PathBuf, Access)> {
        let mut grants = Vec::new();
        for (path, &access) in &self.0 {
            self.carve(path.clone(), access, Access::Hidden, &mut grants);
        }
        grants
    }

    fn carve(&self, path: PathBuf, wanted: Access, inherited: Access, grants: &mut Vec<(PathBuf, Access)>) {
        let after = self.0.range::<Path, _>((Bound::Excluded(path.as_path()), Bound::Unbounded));
        let whole = after.take_while(|(mark, _)| mark.starts_with(&path)).fold(wanted, |least, (_, &a)| least.min(a));
        if whole < wanted {
            for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
                // A link is judged by where it leads.
                if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) && !self.0.contains_key(&entry.path()) {
                    self.carve(entry.path(), wanted, whole.max(inherited), grants);
                }
            }
        }
        if whole > inherited {
            grants.push((path, whole));
        }
    }
}

/// The path without links, even if its last parts do not exist yet.
fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.ancestors().find_map(|known| {
        Some(known.canonicalize().ok()?.components().chain(path.strip_prefix(known).ok()?.components()).collect())
    });
    real.unwrap_or(path)
}
