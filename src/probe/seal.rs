//! Notices when code under test has altered what `setup` installed. A refused change could otherwise
//! leave behind what makes a later one pass.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
    path::Path,
};

use super::walk::{self, Entry};

/// Tools write these as a matter of course. The last measurement of a finished backlog has none of them.
const CACHES: [&str; 6] = ["__pycache__", ".cache", ".vite", ".vite-temp", ".gradle", "target"];

/// Changes when any file at or below these paths is written, replaced, added or removed. No job can set a ctime.
pub fn of(root: &Path, paths: &[String]) -> u64 {
    paths.iter().map(|path| below(&root.join(path))).fold(0, u64::wrapping_add)
}

fn below(path: &Path) -> u64 {
    let is_wanted = |(path, found): &Entry| !(found.is_dir() && CACHES.iter().any(|name| path.ends_with(name)));
    let files = |entries: &[Entry]| {
        let mut hasher = DefaultHasher::new();
        for (path, found) in entries.iter().filter(|(_, found)| !found.is_dir()) {
            (path.as_os_str(), found.ino(), found.len(), found.ctime(), found.ctime_nsec()).hash(&mut hasher);
        }
        // A folder with no file does not count.
        hasher.finish() ^ DefaultHasher::new().finish()
    };
    match fs::symlink_metadata(path).ok().map(|found| (path.to_owned(), found)).filter(is_wanted) {
        Some((_, found)) if found.is_dir() => {
            let folders = walk::folders(path, usize::MAX, is_wanted, |_, entries| files(entries));
            folders.into_iter().flatten().fold(0, u64::wrapping_add)
        }
        file => files(file.as_slice()),
    }
}
