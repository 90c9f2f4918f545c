//! A link can make a tree's verdict depend on files that are not in it.

use crate::model::{
    change::{Change, FileChange, FileKind},
    objection::Objection,
    rule::Rule,
};

/// The symlinks that may lead out of the tree, and the nested repositories and LFS pointers, that the change adds or repoints.
pub fn escaping_links(change: &Change) -> Vec<Objection> {
    let objection = |file: &FileChange| {
        let (path, after) = (&file.path, file.after.as_ref()?);
        let target = after.text.as_deref().unwrap_or("/");
        let message = match after.kind {
            FileKind::Submodule => format!("{path} is a nested repository, whose content is not in the change"),
            FileKind::Symlink if !stays_inside(path, target) => {
                format!("{path} links to {target:?}, which can lead out of the tree")
            }
            // Only the pointer would be pushed, and it would lead nowhere.
            FileKind::File | FileKind::Executable if target.starts_with("version https://git-lfs.") => {
                format!("{path} is kept in Git LFS, so its content is not in the change")
            }
            _ => return None,
        };
        Some(Objection::new(Rule::EscapingLink, message).at(path, None).lifted_by([file.edit()]))
    };
    change.files.iter().filter_map(objection).collect()
}

/// Leading `..` climb the link's own folders, which are real. A later one climbs from wherever another link
/// led, so it is never accepted. No chain of links that pass can then leave the tree.
fn stays_inside(path: &str, target: &str) -> bool {
    let parts: Vec<_> = target.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let climbs = parts.iter().take_while(|part| **part == "..").count();
    !target.starts_with('/')
        && climbs <= path.matches('/').count()
        && parts[climbs..].iter().all(|part| *part != ".." && !part.eq_ignore_ascii_case(".git"))
}
