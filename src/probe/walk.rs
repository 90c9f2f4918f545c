//! Walks a folder of installed packages on several threads. The time goes to the kernel, a little for each file.

use std::{
    fs::{self, Metadata},
    path::{Path, PathBuf},
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use super::pool;

static WORKERS: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(8));

/// A path, and what is there. A link is not followed.
pub type Entry = (PathBuf, Metadata);

/// What `look` makes of each folder and its entries, in order of path. Nothing if there are more than `most` entries.
pub fn folders<T: Send>(
    root: &Path,
    most: usize,
    is_wanted: impl Fn(&Entry) -> bool + Sync,
    look: impl Fn(&Path, &[Entry]) -> T + Sync,
) -> Option<Vec<T>> {
    let count = AtomicUsize::new(0);
    let visit = |folder: PathBuf| {
        let mut entries = entries(&folder);
        entries.retain(&is_wanted);
        if count.fetch_add(entries.len(), Relaxed) + entries.len() > most {
            entries.clear();
        }
        let seen = look(&folder, &entries);
        Ok(((folder, seen), entries.into_iter().filter(|(_, found)| found.is_dir()).map(|(path, _)| path).collect()))
    };
    let mut all = pool::run(vec![root.to_owned()], *WORKERS, visit).expect("only a panic fails a visit");
    all.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    (count.into_inner() <= most).then(|| all.into_iter().map(|(_, seen)| seen).collect())
}

/// In order of name. Asking the open folder spares the kernel a walk down the whole path.
pub fn entries(folder: &Path) -> Vec<Entry> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = listed.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
    entries.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_come_in_order_unless_they_hold_too_much() {
        let root = tempfile::tempdir().unwrap();
        ["b/deep", "a", "unwanted/deep"].iter().for_each(|path| fs::create_dir_all(root.path().join(path)).unwrap());
        let name = |folder: &Path, _: &[Entry]| folder.strip_prefix(&root).unwrap().display().to_string();
        let walk = |most| folders(root.path(), most, |(path, _)| !path.ends_with("unwanted"), name);
        assert_eq!(walk(3).unwrap(), ["", "a", "b", "b/deep"]);
        assert_eq!(walk(2), None);
    }
}
