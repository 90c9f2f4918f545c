//! Notices which files in some folders are opened, by any process.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
pub use self::inotify::Watch;

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::HashMap;
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::*;

    pub struct Watch {
        /// Taken only when the watch is dropped.
        queue: Option<OwnedFd>,
        root: PathBuf,
        folders: HashMap<i32, PathBuf>,
    }

    impl Watch {
        /// Watches the files directly in each folder, given relative to `root`. Missing folders are
        /// skipped. `None` if the system cannot watch them all.
        pub fn new(root: &Path, folders: impl IntoIterator<Item = PathBuf>) -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let mut watch = Self { queue: Some(queue), root: root.to_owned(), folders: HashMap::new() };
            for folder in folders {
                let folder: PathBuf = folder.iter().filter(|part| *part != ".").collect();
                let flags = WatchFlags::OPEN | WatchFlags::ONLYDIR;
                match inotify::add_watch(watch.queue.as_ref()?, root.join(&folder), flags) {
                    Ok(id) => _ = watch.folders.entry(id).or_insert(folder),
                    Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
                    Err(_) => return None,
                }
            }
            Some(watch)
        }

        /// The regular files opened since the last call. `None` if there were too many to tell.
        pub fn opened(&self) -> Option<BTreeSet<String>> {
            let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
            let mut events = inotify::Reader::new(self.queue.as_ref()?, &mut buffer);
            let (mut paths, mut complete) = (BTreeSet::new(), true);
            loop {
                match events.next() {
                    Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => complete = false,
                    Ok(event) if event.events().contains(ReadFlags::ISDIR) => {}
                    Ok(event) => {
                        let place = self.folders.get(&event.wd()).zip(event.file_name());
                        paths.extend(place.map(|(folder, name)| folder.join(OsStr::from_bytes(name.to_bytes()))));
                    }
                    Err(Errno::INTR) => {}
                    Err(Errno::AGAIN) => break,
                    Err(_) => return None,
                }
            }
            // A file that has gone since still counts.
            paths.retain(|path| self.root.join(path).metadata().map_or(true, |found| found.is_file()));
            complete.then(|| paths.iter().map(|path| path.to_string_lossy().into_owned()).collect())
        }
    }

    impl Drop for Watch {
        fn drop(&mut self) {
            // Closing waits for the kernel to retire the watches, which takes many milliseconds.
            let queue = self.queue.take();
            _ = std::thread::Builder::new().spawn(move || drop(queue));
        }
    }
}

/// Watching needs Linux, so elsewhere there is never a watch.
#[cfg(not(target_os = "linux"))]
pub enum Watch {}

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn new(_: &Path, _: impl IntoIterator<Item = PathBuf>) -> Option<Self> {
        None
    }

    pub fn opened(&self) -> Option<BTreeSet<String>> {
        match *self {}
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_files_opened_in_watched_folders_since_the_last_call_are_named() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("src/deep")).unwrap();
        let files = ["top", "src/read", "src/deep/unwatched", "src/unread"].map(|name| root.path().join(name));
        files.iter().for_each(|file| fs::write(file, "").unwrap());
        let watch = Watch::new(root.path(), ["", "src", "missing"].map(PathBuf::from)).unwrap();

        files[..3].iter().for_each(|file| _ = fs::read(file).unwrap());
        fs::read_dir(root.path().join("src/deep")).unwrap();
        assert_eq!(watch.opened(), Some(["src/read".into(), "top".into()].into()));
        assert_eq!(watch.opened(), Some(BTreeSet::new()));
    }
}
