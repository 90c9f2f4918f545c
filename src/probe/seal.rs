//! Notices when code under test has altered what `setup` installed. A refused change could otherwise
//! leave behind what makes a later one pass.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
    path::Path,
};

/// Tools write these as a matter of course. The last measurement of a finished backlog has none of them.
const CACHES: [&str; 6] = ["__pycache__", ".cache", ".vite", ".vite-temp", ".gradle", "target"];

/// Changes when any file at or below these paths is written, replaced, added or removed. No job can set a ctime.
pub fn of(root: &Path, paths: &[String]) -> u64 {
    paths.iter().map(|path| below(&root.join(path))).fold(0, u64::wrapping_add)
}

fn below(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() && CACHES.iter().any(|name| path.ends_with(name)) => 0,
        Ok(found) if found.is_dir() => fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| below(&entry.path()))
            .fold(0, u64::wrapping_add),
        Ok(found) => {
            let mut hasher = DefaultHasher::new();
            (path, found.ino(), found.len(), found.ctime(), found.ctime_nsec()).hash(&mut hasher);
            hasher.finish()
        }
        Err(_) => 0,
    }
}
