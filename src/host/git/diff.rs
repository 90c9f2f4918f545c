//! Compares two trees.

use std::collections::HashMap;

use anyhow::Result;
use git2::{Delta, Diff, DiffFile, DiffFindOptions, DiffFormat, DiffOptions, FileMode, Patch, Repository};

use super::{Repo, objects::find};
use crate::model::{
    change::{Change, FileChange, FileKind, Line, Version},
    ids::TreeId,
};

impl Repo {
    pub fn change(&self, before: &TreeId, after: &TreeId) -> Result<Change> {
        let library = self.library();
        let mut diff = diff(&library, before, after)?;
        let mut files = Vec::new();
        for delta in diff.deltas() {
            files.push(FileChange {
                path: path_of(&delta.new_file()),
                before: version(&library, &delta.old_file())?,
                after: version(&library, &delta.new_file())?,
                added: Vec::new(),
                removed: Vec::new(),
            });
        }
        diff.find_similar(Some(DiffFindOptions::new().renames(true).rename_limit(5000)))?;
        let at: HashMap<_, _> = files.iter().enumerate().map(|(at, file)| (file.path.clone(), at)).collect();
        let mut renames = Vec::new();
        for delta in diff.deltas() {
            let (old, new) = (path_of(&delta.old_file()), path_of(&delta.new_file()));
            let (added, removed) = lines(files[at[&old]].before.as_ref(), files[at[&new]].after.as_ref())?;
            files[at[&new]].added = added;
            files[at[&old]].removed = removed;
            if delta.status() == Delta::Renamed {
                renames.push((old, new));
            }
        }
        Ok(Change { files, renames })
    }

    /// The paths that differ, without reading any file.
    pub fn changed_paths(&self, before: &TreeId, after: &TreeId) -> Result<Vec<String>> {
        let library = self.library();
        Ok(diff(&library, before, after)?.deltas().map(|delta| path_of(&delta.new_file())).collect())
    }

    /// The difference as a unified diff, for people to read.
    pub fn patch(&self, before: &TreeId, after: &TreeId) -> Result<String> {
        let library = self.library();
        let mut text = String::new();
        diff(&library, before, after)?.print(DiffFormat::Patch, |_, _, line| {
            text.extend(Some(line.origin()).filter(|origin| "+- ".contains(*origin)));
            text.push_str(&String::from_utf8_lossy(line.content()));
            true
        })?;
        Ok(text)
    }
}

fn diff<'r>(library: &'r Repository, before: &TreeId, after: &TreeId) -> Result<Diff<'r>> {
    let (before, after) = (find(library, before)?, find(library, after)?);
    Ok(library.diff_tree_to_tree(Some(&before), Some(&after), Some(DiffOptions::new().include_typechange(true)))?)
}

fn path_of(file: &DiffFile) -> String {
    String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
}

fn version(library: &Repository, file: &DiffFile) -> Result<Option<Version>> {
    if !file.exists() {
        return Ok(None);
    }
    let id = file.id().to_string();
    let kind = match file.mode() {
        FileMode::Commit => return Ok(Some(Version { id, kind: FileKind::Submodule, bytes: 0, text: None })),
        FileMode::Link => FileKind::Symlink,
        FileMode::BlobExecutable => FileKind::Executable,
        _ => FileKind::File,
    };
    let bytes = library.odb()?.read_header(file.id())?.0 as u64;
    let blob = (bytes <= Version::MOST_TEXT).then(|| library.find_blob(file.id())).transpose()?;
    let text = blob.map(|blob| String::from_utf8_lossy(blob.content()).into_owned());
    Ok(Some(Version { id, kind, bytes, text }))
}

/// Added and removed lines. Every file counts as text, so that neither an attribute nor a NUL hides one.
fn lines(before: Option<&Version>, after: Option<&Version>) -> Result<(Vec<Line>, Vec<Line>)> {
    let [before, after] = [before, after].map(|side| side.and_then(|side| side.text.as_deref()).unwrap_or_default());
    let mut options = DiffOptions::new();
    options.context_lines(0).force_text(true).ignore_whitespace_eol(true);
    let patch = Patch::from_buffers(before.as_bytes(), None, after.as_bytes(), None, Some(&mut options))?;
    let (mut added, mut removed) = (Vec::new(), Vec::new());
    for hunk in 0..patch.num_hunks() {
        for at in 0..patch.num_lines_in_hunk(hunk)? {
            let line = patch.line_in_hunk(hunk, at)?;
            let text = String::from_utf8_lossy(line.content()).trim_end_matches(['\r', '\n']).to_owned();
            match (line.origin(), line.old_lineno(), line.new_lineno()) {
                ('+', _, Some(number)) => added.push(Line { number, text }),
                ('-', Some(number), _) => removed.push(Line { number, text }),
                _ => {}
            }
        }
    }
    Ok((added, removed))
}
