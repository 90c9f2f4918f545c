//! Why a request failed, and the setting that would mend it.

use std::fmt;

use http::StatusCode;

use crate::model::text::{clip, one_line};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    /// Such as `open the pull request`.
    pub doing: &'static str,
    pub cause: Cause,
}

#[derive(Debug, PartialEq)]
pub enum Cause {
    BadToken,
    /// The token lacks this permission, written as in a workflow.
    Permission(&'static str),
    PullRequestsForbidden,
    IssuesDisabled,
    NeedsApp,
    NotFound,
    RateLimited {
        seconds: u64,
    },
    /// No answer, or a 5xx. A write may have happened all the same.
    Unavailable(String),
    Refused(String),
}

impl Cause {
    pub const PULL_REQUESTS_REMEDY: &str = "turn on \"Allow GitHub Actions to create and approve pull requests\" in Settings > Actions > \
                 General, for the repository and its organisation";

    pub(super) fn of(status: StatusCode, body: &str, permission: &'static str) -> Self {
        let said = message(body);
        match status.as_u16() {
            401 => Self::BadToken,
            _ if said.contains("not permitted to create or approve pull requests") => Self::PullRequestsForbidden,
            403 if said.contains("authenticate via a GitHub App") => Self::NeedsApp,
            403 if said.contains("Resource not accessible") => Self::Permission(permission),
            410 if said.contains("disabled") => Self::IssuesDisabled,
            404 | 410 => Self::NotFound,
            500.. => Self::Unavailable(status.to_string()),
            _ => Self::Refused(format!("{status}: {said}")),
        }
    }
}

/// GitHub's own words, from a REST or a GraphQL reply.
pub(super) fn message(body: &str) -> String {
    let reply: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
    let errors = reply["errors"].as_array().into_iter().flatten();
    let details = errors.filter_map(|error| error["message"].as_str().or(error["code"].as_str()).or(error.as_str()));
    clip(&one_line(&reply["message"].as_str().into_iter().chain(details).collect::<Vec<_>>().join(": ")), 500)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "could not {}: ", self.doing)?;
        match &self.cause {
            Cause::BadToken => f.write_str(
                "the token is wrong or has expired. Renew `github-token`. A GitHub App's token lasts one hour, \
                 so make it in the job that publishes",
            ),
            Cause::Permission(permission) => {
                write!(f, "the token lacks a permission. Add `{permission}` to the job's `permissions`")
            }
            Cause::PullRequestsForbidden => f.write_str(Cause::PULL_REQUESTS_REMEDY),
            Cause::IssuesDisabled => f.write_str("issues are disabled. Turn on Settings > General > Features > Issues"),
            Cause::NeedsApp => f.write_str(
                "a personal token cannot write check runs. Leave `checks-token` at its default, and add \
                 `checks: write` to the job's `permissions`",
            ),
            Cause::NotFound => f.write_str("it does not exist, or `github-token` cannot see it"),
            Cause::RateLimited { seconds } => {
                write!(f, "the token's rate limit is spent. Run again in {} min", seconds.div_ceil(60).max(1))
            }
            Cause::Unavailable(why) => write!(f, "GitHub is unavailable ({why}). Run again later"),
            Cause::Refused(why) => write!(f, "GitHub answered {why}"),
        }
    }
}

impl std::error::Error for Error {}
