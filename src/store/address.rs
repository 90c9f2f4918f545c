//! Where gap-loop itself is on GitHub. The one place that says so is `repository` in Cargo.toml.

use std::str::FromStr;

/// Stands in while Cargo.toml names no repository. Nobody can register this name, so it runs nobody's code.
pub const UNPUBLISHED: &str = "__OWNER__/gap-loop";

/// `OWNER/NAME@REF`.
#[derive(Clone, Debug)]
pub struct Address {
    repository: String,
    reference: String,
}

impl Address {
    /// That of this release.
    pub fn own() -> Self {
        let repository = env!("CARGO_PKG_REPOSITORY").strip_prefix("https://github.com/").unwrap_or(UNPUBLISHED);
        Self { repository: repository.to_owned(), reference: concat!("v", env!("CARGO_PKG_VERSION")).to_owned() }
    }

    pub fn is_published(&self) -> bool {
        self.repository != UNPUBLISHED
    }

    /// Whether it names a commit, which cannot be moved.
    pub fn is_pinned(&self) -> bool {
        self.reference.len() == 40 && self.reference.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// What a workflow's `uses` says for the action in `folder`, which is empty or starts with a slash.
    pub fn uses(&self, folder: &str) -> String {
        format!("{}{folder}@{}", self.repository, self.reference)
    }

    /// The URL of a path in the repository.
    pub fn file(&self, path: &str) -> Option<String> {
        let Self { repository, reference } = self;
        self.is_published().then(|| format!("https://raw.githubusercontent.com/{repository}/{reference}/{path}"))
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        match text.split_once('@') {
            Some((repository, reference))
                if repository.split('/').count() == 2
                    && repository.split('/').chain(reference.split('/')).all(is_plain) =>
            {
                Ok(Self { repository: repository.to_owned(), reference: reference.to_owned() })
            }
            _ => Err("write OWNER/NAME@REF, where REF is a commit, a tag or a branch"),
        }
    }
}
