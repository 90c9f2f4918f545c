//! Reads and writes trees without a checkout.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};
use git2::{ObjectType, Oid, Repository, Tree};

use super::Repo;
use crate::model::ids::TreeId;

const FILE: i32 = 0o100_644;
const FOLDER: i32 = 0o040_000;

/// A file, link or submodule in a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeFile {
    pub path: String,
    pub id: String,
    pub mode: i32,
    pub is_submodule: bool,
}

impl TreeFile {
    pub fn is_link(&self) -> bool {
        self.mode == 0o120_000
    }
}

/// What to put at a path.
pub enum Content {
    Bytes(Vec<u8>),
    Folder(TreeId),
    /// Whatever this tree has at the same path, which may be nothing.
    AsIn(TreeId),
    Nothing,
}

pub(super) fn find<'r>(library: &'r Repository, tree: &TreeId) -> Result<Tree<'r>> {
    library.find_tree(tree.as_str().parse()?).with_context(|| format!("the repository lacks tree {tree}"))
}

pub(super) fn tree_id(id: Oid) -> TreeId {
    TreeId::new(id.to_string())
}

fn entry(tree: &Tree, path: &str) -> Option<(Oid, i32)> {
    tree.get_path(Path::new(path)).ok().map(|entry| (entry.id(), entry.filemode()))
}

impl Repo {
    pub fn empty_tree(&self) -> Result<TreeId> {
        Ok(tree_id(self.library().treebuilder(None)?.write()?))
    }

    /// The content of a file, if the tree has one at that path.
    pub fn read(&self, tree: &TreeId, path: &str) -> Result<Option<Vec<u8>>> {
        let library = self.library();
        let Ok(entry) = find(&library, tree)?.get_path(Path::new(path)) else { return Ok(None) };
        if entry.kind() != Some(ObjectType::Blob) {
            return Ok(None);
        }
        Ok(Some(library.find_blob(entry.id())?.content().to_vec()))
    }

    /// What git stores for a file. A submodule has nothing.
    pub fn content(&self, file: &TreeFile) -> Result<Vec<u8>> {
        Ok(if file.is_submodule { Vec::new() } else { self.library().find_blob(file.id.parse()?)?.content().to_vec() })
    }

    /// The id of the file or folder at a path.
    pub fn id_at(&self, tree: &TreeId, path: &str) -> Result<Option<String>> {
        Ok(entry(&find(&self.library(), tree)?, path).map(|(id, _)| id.to_string()))
    }

    pub fn subtree(&self, tree: &TreeId, path: &str) -> Result<Option<TreeId>> {
        let found = entry(&find(&self.library(), tree)?, path);
        Ok(found.filter(|&(_, mode)| mode == FOLDER).map(|(id, _)| tree_id(id)))
    }

    /// Every file in the tree, sorted by path.
    pub fn files(&self, tree: &TreeId) -> Result<Vec<TreeFile>> {
        let library = self.library();
        let mut files = Vec::new();
        let mut folders = vec![(String::new(), find(&library, tree)?)];
        while let Some((prefix, folder)) = folders.pop() {
            for entry in &folder {
                let path = format!("{prefix}{}", String::from_utf8_lossy(entry.name_bytes()));
                match entry.kind() {
                    Some(ObjectType::Tree) => folders.push((path + "/", library.find_tree(entry.id())?)),
                    kind => {
                        let is_submodule = kind == Some(ObjectType::Commit);
                        files.push(TreeFile { path, id: entry.id().to_string(), mode: entry.filemode(), is_submodule });
                    }
                }
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// The tree with these paths replaced. A file that is rewritten keeps its mode.
    pub fn write(&self, tree: &TreeId, updates: impl IntoIterator<Item = (String, Content)>) -> Result<TreeId> {
        let library = self.library();
        let old = find(&library, tree)?;
        let mut entries = Vec::new();
        for (path, content) in updates {
            let entry = match content {
                Content::Bytes(bytes) => {
                    let executable = entry(&old, &path).map(|(_, mode)| mode).filter(|&mode| mode == 0o100_755);
                    Some((library.blob(&bytes)?, executable.unwrap_or(FILE)))
                }
                Content::Folder(folder) => Some((folder.as_str().parse()?, FOLDER)),
                Content::AsIn(other) => entry(&find(&library, &other)?, &path),
                Content::Nothing => None,
            };
            entries.push((path, entry));
        }
        let entries = entries.iter().map(|(path, entry)| (path.as_str(), *entry)).collect();
        Ok(tree_id(update(&library, Some(old), entries)?))
    }

    /// Each tree with only the files in which the two differ. They are enough to [`merge`](Self::merge) the change.
    pub fn excerpts(&self, before: &TreeId, after: &TreeId) -> Result<[TreeId; 2]> {
        let (paths, empty) = (self.changed_paths(before, after)?, self.empty_tree()?);
        let of =
            |tree: &TreeId| self.write(&empty, paths.iter().map(|path| (path.clone(), Content::AsIn(tree.clone()))));
        Ok([of(before)?, of(after)?])
    }

    /// Merges what `theirs` changed since `ancestor` into `ours`. `Err` names the paths that conflict.
    pub fn merge(&self, ancestor: &TreeId, ours: &TreeId, theirs: &TreeId) -> Result<Result<TreeId, Vec<String>>> {
        let library = self.library();
        let [ancestor, ours, theirs] = [ancestor, ours, theirs].map(|tree| find(&library, tree));
        let mut index = library.merge_trees(&ancestor?, &ours?, &theirs?, None)?;
        if index.has_conflicts() {
            let entries = index.conflicts()?.flatten().filter_map(|conflict| conflict.our.or(conflict.their));
            return Ok(Err(entries.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect()));
        }
        Ok(Ok(tree_id(index.write_tree_to(&library)?)))
    }
}

type Entries<'a> = Vec<(&'a str, Option<(Oid, i32)>)>;

/// git2's own updater refuses to remove what is absent, and to turn a file into a folder.
fn update(library: &Repository, tree: Option<Tree>, entries: Entries) -> Result<Oid> {
    let mut builder = library.treebuilder(tree.as_ref())?;
    let mut below: BTreeMap<&str, Entries> = BTreeMap::new();
    for (path, entry) in entries {
        match (path.split_once('/'), entry) {
            (Some((folder, rest)), _) => below.entry(folder).or_default().push((rest, entry)),
            (None, Some((id, mode))) => drop(builder.insert(path, id, mode)?),
            (None, None) if builder.get(path)?.is_some() => builder.remove(path)?,
            (None, None) => {}
        }
    }
    for (name, entries) in below {
        let old = builder.get(name)?.and_then(|entry| library.find_tree(entry.id()).ok());
        let was_folder = old.is_some();
        let id = update(library, old, entries)?;
        if !library.find_tree(id)?.is_empty() {
            builder.insert(name, id, FOLDER)?;
        } else if was_folder {
            builder.remove(name)?;
        }
    }
    Ok(builder.write()?)
}
