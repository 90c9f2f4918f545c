//! The parts of GitHub's objects that gap-loop reads. octocrab's own models refuse some real replies.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, de::IgnoredAny};

use crate::model::ids::CommitId;

/// A deleted account is null, and reads as the default.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type", default)]
    kind: String,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.ends_with("[bot]")
    }
}

/// An issue, or what a pull request has in common with one.
#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub user: User,
    pub state: State,
    /// How many it has. A listing of pull requests does not say.
    pub comments: Option<usize>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    pull_request: Option<IgnoredAny>,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.state == State::Open
    }

    pub fn is_pull(&self) -> bool {
        self.pull_request.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    Closed,
}

/// A change to an issue or a pull request. What is `None` stays as it is.
#[derive(Default, Serialize)]
pub struct Patch {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    #[serde(flatten)]
    pub issue: Issue,
    pub node_id: String,
    pub head: Side,
    pub base: Side,
    pub merged_at: Option<Timestamp>,
    pub auto_merge: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: CommitId,
    /// Null once a fork is deleted.
    pub repo: Option<Repository>,
}

impl Side {
    /// Whether it is the `named` branch, or else the default branch.
    pub fn is_base(&self, named: Option<&str>) -> bool {
        named.or(self.repo.as_ref().and_then(|repo| repo.default_branch.as_deref())) == Some(&self.branch)
    }

    /// Anyone can give a fork's branch the same name.
    pub fn is(&self, repository: &str, branch: &str) -> bool {
        self.branch == branch && self.repo.as_ref().is_some_and(|repo| repo.full_name.eq_ignore_ascii_case(repository))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub full_name: String,
    default_branch: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub user: User,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    issue_url: String,
}

impl Comment {
    /// The two times of an untouched comment can be a second apart.
    pub fn is_edited(&self) -> bool {
        self.updated_at.as_second() > self.created_at.as_second() + 1
    }

    /// The number of its issue or pull request.
    pub fn thread(&self) -> u64 {
        self.issue_url.rsplit('/').next().and_then(|number| number.parse().ok()).unwrap_or_default()
    }
}

/// What a create made. In a dry run the number is 0.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Made {
    pub number: u64,
    #[serde(default)]
    pub node_id: String,
}

#[derive(Serialize)]
pub struct CheckRun {
    pub name: &'static str,
    pub head_sha: CommitId,
    /// A digest of the content, by which a later run knows that nothing changed.
    pub external_id: String,
    pub conclusion: &'static str,
    pub output: CheckOutput,
}

#[derive(Serialize)]
pub struct CheckOutput {
    pub title: String,
    pub summary: String,
    pub annotations: Vec<Annotation>,
}

#[derive(Serialize)]
pub struct Annotation {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    pub annotation_level: &'static str,
    pub title: String,
    pub message: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub context: String,
    pub state: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    pub target_url: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub status: String,
    #[serde(default)]
    pub run_attempt: u32,
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
