//! Files that people edit, read from the working tree or from any git tree.

use std::{
    collections::BTreeSet,
    fs,
    io::{ErrorKind, Read},
    path::Path,
};

use anyhow::{Context, Result};

use super::problem::Problem;
use crate::{host::git::Repo, model::ids::TreeId};

/// Far above a ledger of 100,000 claims.
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub enum Files<'a> {
    Disk(&'a Path),
    Tree(&'a Repo, &'a TreeId),
}

/// A text file with plain line ends, and what it takes to write it back as it was saved.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// From the repository's root.
    pub path: String,
    pub text: String,
    has_bom: bool,
    has_crlf: bool,
}

impl Files<'_> {
    pub fn read(&self, path: &str) -> Result<Option<Source>> {
        let bytes = match self {
            Self::Tree(repo, tree) => repo.read(tree, path)?,
            Self::Disk(root) => match head(&root.join(path)) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
                read => Some(read.with_context(|| format!("could not read {path}"))?),
            },
        };
        Ok(bytes.map(|bytes| Source::decode(path, &bytes)).transpose()?)
    }

    /// The file `<stem>.yaml` or `<stem>.yml`.
    pub fn read_yaml(&self, stem: &str) -> Result<Option<Source>> {
        match (self.read(&format!("{stem}.yaml"))?, self.read(&format!("{stem}.yml"))?) {
            (Some(_), Some(other)) => Err(Problem::new(format!("{stem}.yaml exists too"))
                .in_file(&other.path)
                .help("keep one of the two")
                .into()),
            (one, other) => Ok(one.or(other)),
        }
    }

    /// The paths of all files below a folder, from the repository's root.
    pub fn list(&self, folder: &str) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        match self {
            Self::Tree(repo, tree) => {
                let files = repo.subtree(tree, folder)?.map(|tree| repo.files(&tree)).transpose()?;
                paths.extend(files.into_iter().flatten().map(|file| format!("{folder}/{}", file.path)));
            }
            Self::Disk(root) => {
                for entry in fs::read_dir(root.join(folder)).into_iter().flatten() {
                    let entry = entry?;
                    let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
                    if entry.file_type()?.is_dir() {
                        paths.extend(self.list(&path)?);
                    } else {
                        paths.insert(path);
                    }
                }
            }
        }
        Ok(paths)
    }
}

/// Enough of a file to tell whether it is too large.
fn head(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Source {
    pub fn empty(path: String) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn decode(path: &str, bytes: &[u8]) -> Result<Self, Problem> {
        if bytes.len() > MOST_BYTES {
            return Err(Problem::new(format!("the file is larger than {} MiB", MOST_BYTES >> 20)).in_file(path));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let has_crlf = text.contains("\r\n");
        let text = if has_crlf { text.replace("\r\n", "\n") } else { text.into_owned() };
        let source =
            Self { path: path.to_owned(), text, has_bom: encoding_rs::Encoding::for_bom(bytes).is_some(), has_crlf };
        if is_malformed {
            let line = source.text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0);
            return Err(source.problem(line + 1, 0, "this line is not UTF-8").help("save the file as UTF-8"));
        }
        Ok(source)
    }

    pub fn with_text(&self, text: String) -> Self {
        Self { path: self.path.clone(), text, has_bom: self.has_bom, has_crlf: self.has_crlf }
    }

    pub fn encode(&self) -> Vec<u8> {
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        format!("{bom}{}", self.text.replace('\n', if self.has_crlf { "\r\n" } else { "\n" })).into_bytes()
    }

    /// A problem at a line, from 1, and a column, from 0.
    pub fn problem(&self, line: usize, column: usize, message: impl Into<String>) -> Problem {
        let line = line.min(self.text.lines().count()).max(1);
        let snippet = self.text.lines().nth(line - 1).map(|text| (text.to_owned(), column));
        Problem { line: Some(line), snippet, ..Problem::new(message).in_file(&self.path) }
    }

    /// A problem at the key that the route leads to, or at the nearest one above it that exists.
    pub fn problem_at(&self, route: &[&str], message: impl Into<String>) -> Problem {
        let found = yamlpath::Document::new(self.text.as_str()).ok().and_then(|document| {
            (1..=route.len()).rev().find_map(|depth| {
                let route = yamlpath::Route::from(route[..depth].iter().map(|&key| key.into()).collect::<Vec<_>>());
                document.query_key_only(&route).ok().map(|key| key.location.point_span.0)
            })
        });
        let (row, column) = found.unwrap_or_default();
        self.problem(row + 1, column, message)
    }
}

/// `folder/path` without `.` and `..`. Nothing if it leaves the repository.
pub fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            part => parts.push(part),
        }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}
