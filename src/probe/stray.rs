//! Notices a suite that reads the user's checkout in place of the tree being judged, as it does
//! through an editable install or an absolute path.

use std::{collections::BTreeSet, path::Path};

use super::site::folders_of;
use crate::{
    host::{git::TreeFile, watch::Watch},
    model::matrix::Run,
};

/// Git and installed packages look at these on their way up from a folder, which proves nothing.
const HARMLESS: [&str; 3] = [".gitignore", ".gitattributes", "package.json"];

pub struct Lookout(Option<Watch>);

impl Lookout {
    pub fn new(checkout: &Path, files: &[TreeFile]) -> Self {
        // Python may open only the bytecode of a source that it imports.
        let folders = folders_of(files).into_iter().flat_map(|folder| [folder.join("__pycache__"), folder]);
        Self(Watch::new(checkout, folders))
    }

    /// The checkout's files that were opened since the last call, by anyone.
    pub fn opened(&self, files: &[TreeFile]) -> BTreeSet<String> {
        let mut opened = self.0.as_ref().and_then(Watch::opened).unwrap_or_default();
        let is_tracked = |path: &String| files.binary_search_by(|file| file.path.cmp(path)).is_ok();
        opened.retain(|path| path.contains("__pycache__/") || is_tracked(path));
        opened.retain(|path| !HARMLESS.iter().any(|name| Path::new(path).ends_with(name)));
        opened
    }
}

pub fn strayed(file: &str) -> Run {
    let cause = format!(
        "it read {file} in your checkout, not in the tree being judged. Use relative paths, and replace an editable \
         install with a `setup` command or PYTHONPATH"
    );
    Run { strayed: true, ..Run::broken(cause, "") }
}
