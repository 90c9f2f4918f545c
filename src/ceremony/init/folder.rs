//! The files of the project that is being recognised.

use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;

use crate::{host::git::Repo, store::project::HOME};

/// What shows a folder to be the top of a project.
const MANIFESTS: &str = "
    pyproject.toml setup.py package.json Cargo.toml go.mod pom.xml settings.gradle settings.gradle.kts
";

pub struct Folder {
    path: PathBuf,
    /// From the repository's root.
    pub prefix: String,
    /// All that git does not ignore, from this folder.
    pub files: Vec<String>,
}

impl Folder {
    /// The nearest project at or above `directory`, or else the whole repository.
    pub fn nearest(repo: &Repo, directory: &Path) -> Result<Self> {
        let directory = directory.canonicalize()?;
        let is_top = |folder: &&Path| MANIFESTS.split_whitespace().chain([HOME]).any(|name| folder.join(name).exists());
        let mut inside = directory.ancestors().take_while(|folder| folder.starts_with(repo.root()));
        let path = inside.find(is_top).unwrap_or(repo.root()).to_owned();
        let prefix = path.strip_prefix(repo.root())?.to_string_lossy().into_owned();
        let listed = repo.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        let own = listed.split_terminator('\0').filter_map(|file| Path::new(file).strip_prefix(&prefix).ok());
        let is_installed =
            |file: &&Path| file.iter().any(|part| ["node_modules", ".venv", "venv"].iter().any(|name| part == *name));
        let files = own.filter(|file| !is_installed(file)).map(|file| file.to_string_lossy().into_owned()).collect();
        Ok(Self { path, prefix, files })
    }

    /// An ignored file does not count, since gap-loop's trees will not have it.
    pub fn has(&self, file: &str) -> bool {
        self.files.iter().any(|own| own == file) && self.path.join(file).exists()
    }

    /// The first of these names, which are set apart by spaces, that is here.
    pub fn first<'a>(&self, names: &'a str) -> Option<&'a str> {
        names.split_whitespace().find(|name| self.has(name))
    }

    pub fn matching(&self, pattern: &str) -> impl Iterator<Item = &str> {
        let pattern = regex(pattern);
        self.files.iter().map(String::as_str).filter(move |file| pattern.is_match(file))
    }

    pub fn any(&self, pattern: &str) -> bool {
        self.matching(pattern).next().is_some()
    }

    /// Empty for a file that is not here.
    pub fn text(&self, file: &str) -> String {
        let bytes = self.has(file).then(|| std::fs::read(self.path.join(file)).ok()).flatten().unwrap_or_default();
        encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n")
    }

    /// The file's path from the repository's root.
    pub fn rooted(&self, file: &str) -> String {
        Path::new(&self.prefix).join(file).to_string_lossy().into_owned()
    }
}

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The text as one word of a shell command.
pub fn word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.to_owned(), Into::into)
}
