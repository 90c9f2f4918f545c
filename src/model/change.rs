//! The difference between two trees.

use super::{approval::Edit, ids::Digest};

#[derive(Clone, Debug, Default)]
pub struct Change {
    /// One entry for each path. A renamed file is two: the old path deleted, and the new one added.
    pub files: Vec<FileChange>,
    /// Old path and new path of each file that git takes for renamed.
    pub renames: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct FileChange {
    /// From the repository's root.
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// Lines of `after` that are new. For a renamed file, new against its old content.
    pub added: Vec<Line>,
    /// Lines of `before` that are gone. For a renamed file, gone from its new content.
    pub removed: Vec<Line>,
}

/// One side of a changed file.
#[derive(Clone, Debug)]
pub struct Version {
    /// Git's id of the content.
    pub id: String,
    pub kind: FileKind,
    pub bytes: u64,
    /// The content, or a link's target, decoded lossily. Missing past [`Version::MOST_TEXT`].
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Executable,
    Symlink,
    Submodule,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub number: u32,
    pub text: String,
}

impl Version {
    pub const MOST_TEXT: u64 = 8 << 20;
}

impl FileChange {
    /// What an approval of this file's change is bound to.
    pub fn edit(&self) -> Edit {
        let side = |version: &Option<Version>| match version {
            Some(version) => format!("{:?} {}", version.kind, version.id),
            None => String::new(),
        };
        Edit { subject: format!("file {}", self.path), before: side(&self.before), after: side(&self.after) }
    }
}

impl Change {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn edits(&self) -> Vec<Edit> {
        self.files.iter().map(FileChange::edit).collect()
    }

    /// The same for the same edit, whatever else has changed around it.
    pub fn fingerprint(&self) -> Digest {
        let lines = self.files.iter().flat_map(|file| {
            let removed = file.removed.iter().flat_map(|line| ["-", &line.text]);
            let added = file.added.iter().flat_map(|line| ["+", &line.text]);
            let unread = file.after.iter().filter(|after| after.text.is_none()).map(|after| after.id.as_str());
            [file.path.as_str()].into_iter().chain(removed).chain(added).chain(unread)
        });
        Digest::of(lines)
    }

    /// Where the file at `path` went, if it was renamed.
    pub fn renamed(&self, path: &str) -> Option<&str> {
        self.renames.iter().find(|(old, _)| old == path).map(|(_, new)| new.as_str())
    }
}
