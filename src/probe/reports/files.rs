//! Finds the reports of a tool that writes many. No link is followed, since the tree is untrusted.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::model::claim::Globs;

/// Neither holds a report, and both are large.
const SKIPPED: [&str; 2] = [".git", "node_modules"];

/// What is in `workdir` of the tree at `root` and matches, other than folders, in order.
pub fn matching(root: &Path, workdir: &Path, globs: &Globs) -> Vec<PathBuf> {
    let is_in_tree = || Some(workdir.canonicalize().ok()?.starts_with(root.canonicalize().ok()?));
    if globs.is_empty() || is_in_tree() != Some(true) {
        return Vec::new();
    }
    let matches = |path: &PathBuf| path.strip_prefix(workdir).is_ok_and(|path| globs.matches(&path.to_string_lossy()));
    below(workdir).into_iter().filter(matches).collect()
}

/// The path itself, or all that is below it if it is a folder, in order.
pub fn below(path: &Path) -> Vec<PathBuf> {
    let (mut found, mut folders) = (Vec::new(), Vec::new());
    match fs::symlink_metadata(path) {
        Ok(kind) if kind.is_dir() => folders.push(path.to_owned()),
        Ok(_) => found.push(path.to_owned()),
        Err(_) => {}
    }
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.push(entry.path());
            } else if !SKIPPED.iter().any(|name| entry.file_name() == *name) {
                folders.push(entry.path());
            }
        }
    }
    found.sort();
    found
}

/// Removes what matches before the command runs, so that no committed or earlier report is ever counted.
pub fn clear(root: &Path, workdir: &Path, globs: &Globs) -> io::Result<()> {
    matching(root, workdir, globs).iter().try_for_each(fs::remove_file)
}
