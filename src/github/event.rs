//! The event that started a workflow run.

use anyhow::{Context, Result};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::types::Side;
use crate::model::ids::CommitId;

#[derive(Debug)]
pub enum Event {
    /// `schedule`, `workflow_dispatch` or `repository_dispatch`.
    Timer,
    PullRequest(PullRequest),
    MergeGroup(MergeGroup),
    Push(Push),
    Comment(NewComment),
    /// An event that asks nothing of gap-loop, such as an edit of a comment or a deleted branch.
    Ignored,
    Other,
}

#[derive(Debug, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub head: Side,
    pub base: Side,
}

#[derive(Debug, Deserialize)]
pub struct MergeGroup {
    pub head_sha: CommitId,
    pub base_sha: CommitId,
    head_ref: String,
}

impl MergeGroup {
    /// The payload has no pull request, but its branch ends in `pr-N-SHA`.
    pub fn pull(&self) -> Option<u64> {
        self.head_ref.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
    }
}

#[derive(Debug, Deserialize)]
pub struct Push {
    #[serde(rename = "ref")]
    reference: String,
    pub before: CommitId,
    #[serde(default)]
    repository: Value,
}

impl Push {
    /// Nothing for a tag.
    pub fn branch(&self) -> Option<&str> {
        self.reference.strip_prefix("refs/heads/")
    }

    pub fn is_to_default_branch(&self) -> bool {
        self.branch().is_some_and(|branch| self.repository["default_branch"] == branch)
    }
}

#[derive(Debug)]
pub struct NewComment {
    pub thread: u64,
    pub on_pull: bool,
    pub body: String,
    pub default_branch: String,
}

impl Event {
    pub fn parse(name: &str, payload: &Value) -> Result<Self> {
        fn read<T: DeserializeOwned>(name: &str, part: &Value) -> Result<T> {
            T::deserialize(part).with_context(|| format!("GITHUB_EVENT_PATH does not hold a {name} event"))
        }
        Ok(match name {
            "schedule" | "workflow_dispatch" | "repository_dispatch" => Self::Timer,
            "pull_request" if payload["action"] == "closed" => Self::Ignored,
            "pull_request" => Self::PullRequest(read(name, &payload["pull_request"])?),
            "merge_group" => Self::MergeGroup(read(name, &payload["merge_group"])?),
            "push" if payload["deleted"] == true => Self::Ignored,
            "push" => Self::Push(read(name, payload)?),
            "issue_comment" if payload["action"] != "created" => Self::Ignored,
            "issue_comment" => Self::Comment(NewComment {
                thread: read(name, &payload["issue"]["number"])?,
                on_pull: payload["issue"]["pull_request"].is_object(),
                body: payload["comment"]["body"].as_str().unwrap_or_default().to_owned(),
                default_branch: read(name, &payload["repository"]["default_branch"])?,
            }),
            _ => Self::Other,
        })
    }
}
