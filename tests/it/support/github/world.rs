//! What the fake GitHub remembers.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::{BOT, PERSONAL_TOKEN, READ_TOKEN, READER, REPOSITORY, WRITE_TOKEN, WRITER, git};

#[derive(Default)]
pub struct World {
    pub url: String,
    pub bare: PathBuf,
    pub tokens: BTreeMap<String, Token>,
    /// By login: `admin`, `maintain`, `write`, `triage` or `read`.
    pub roles: BTreeMap<String, &'static str>,
    /// Issues and pull requests. Number N is at N - 1.
    pub issues: Vec<Issue>,
    pub comments: Vec<Comment>,
    /// As they were sent, oldest first. A status also has its `sha`.
    pub checks: Vec<Value>,
    pub statuses: Vec<Value>,
    pub runs: Vec<Run>,
    pub issues_disabled: bool,
    pub pulls_forbidden: bool,
    pub auto_merge_forbidden: bool,
    pub squash_only: bool,
    pub faults: Vec<Fault>,
    pub calls: Vec<Call>,
    pub violations: Vec<String>,
    last_id: u64,
}

#[derive(Clone)]
pub struct Token {
    pub login: &'static str,
    /// The scopes that it may write, such as `contents`. It reads all of them.
    pub writes: Vec<&'static str>,
}

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub number: u64,
    pub author: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    /// Who put the labels on, if not its author.
    pub labeller: Option<String>,
    pub created: Timestamp,
    pub closed: Option<Timestamp>,
    /// If not the usual writer.
    pub closer: Option<&'static str>,
    pub pull: Option<Pull>,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub head: String,
    pub head_repository: String,
    pub head_sha: String,
    pub base: String,
    pub merged: bool,
    /// The merge method, while auto-merge is on.
    pub auto_merge: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub thread: u64,
    pub author: String,
    pub body: String,
    pub created: Timestamp,
    pub edited: bool,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub workflow: String,
    pub event: &'static str,
    pub head_sha: String,
    pub status: &'static str,
    pub attempt: u32,
}

/// One request. The path of an API call starts after `/api/v3`.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub token: String,
    pub body: Value,
}

impl Call {
    pub fn is_git(&self) -> bool {
        self.path.ends_with("/info/refs") || self.path.contains("/git-")
    }

    pub fn is_push(&self) -> bool {
        self.path.ends_with("/git-receive-pack")
    }

    pub fn is_write(&self) -> bool {
        self.is_push() || (self.method != "GET" && !self.is_git() && self.body["query"] != "{ viewer { login } }")
    }
}

/// Spoils the replies to some requests.
pub struct Fault {
    pub when: Box<dyn FnMut(&Call) -> bool + Send>,
    /// The request has its effect first.
    pub after: bool,
    /// 0 never answers.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub message: &'static str,
}

impl Fault {
    /// A 502 that asks for no wait, so that tests stay quick.
    pub fn bad_gateway(when: impl FnMut(&Call) -> bool + Send + 'static) -> Self {
        let headers = vec![("retry-after", "0".to_owned())];
        Self { when: Box::new(when), after: false, status: 502, headers, message: "Server Error" }
    }

    /// Spoils only the first of those requests.
    pub fn once(mut self) -> Self {
        let mut spent = false;
        let mut when = self.when;
        self.when = Box::new(move |call| when(call) && !std::mem::replace(&mut spent, true));
        self
    }
}

pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap()
}

impl World {
    pub fn new(url: &str, bare: PathBuf) -> Self {
        let all = vec!["contents", "issues", "pull-requests", "checks", "statuses", "actions"];
        let tokens = [
            (WRITE_TOKEN, Token { login: BOT, writes: all.clone() }),
            (READ_TOKEN, Token { login: BOT, writes: Vec::new() }),
            (PERSONAL_TOKEN, Token { login: WRITER, writes: [all, vec!["workflows"]].concat() }),
        ];
        Self {
            url: url.to_owned(),
            bare,
            tokens: tokens.into_iter().map(|(text, token)| (text.to_owned(), token)).collect(),
            roles: [(WRITER.to_owned(), "write"), (READER.to_owned(), "read")].into(),
            ..Self::default()
        }
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        git::run(&self.bare, &["rev-parse", "-q", "--verify", &format!("refs/heads/{branch}")])
    }

    pub fn issue(&mut self, number: u64) -> &mut Issue {
        &mut self.issues[number as usize - 1]
    }

    pub fn open_issue(&mut self, author: &str, title: &str, body: &str, labels: &[&str]) -> u64 {
        let number = self.issues.len() as u64 + 1;
        let labels = labels.iter().map(|label| label.to_string()).collect();
        let (author, title, body) = (author.to_owned(), title.to_owned(), body.to_owned());
        self.issues.push(Issue { number, author, title, body, labels, created: now(), ..Issue::default() });
        number
    }

    /// Opens a pull request into `main`.
    pub fn open_pull(&mut self, author: &str, head: &str, title: &str, body: &str) -> u64 {
        let number = self.open_issue(author, title, body, &[]);
        let (head_sha, head_repository) = (self.tip(head).unwrap(), REPOSITORY.to_owned());
        self.issue(number).pull =
            Some(Pull { head: head.into(), head_repository, head_sha, base: "main".into(), ..Pull::default() });
        number
    }

    pub fn comment(&mut self, thread: u64, author: &str, body: &str) -> u64 {
        self.last_id += 1;
        let (id, author, body) = (self.last_id, author.to_owned(), body.to_owned());
        self.comments.push(Comment { id, thread, author, body, created: now(), edited: false });
        id
    }

    pub fn close(&mut self, number: u64) {
        self.issue(number).closed.get_or_insert(now());
    }

    /// Records a merge whose commits a person pushes themselves.
    pub fn mark_merged(&mut self, number: u64) {
        self.close(number);
        self.issue(number).pull.as_mut().unwrap().merged = true;
    }

    /// A finished run of a workflow for a pull request.
    pub fn ran(&mut self, workflow: &str, head_sha: &str) {
        let (workflow, head_sha) = (workflow.to_owned(), head_sha.to_owned());
        self.runs.push(Run { workflow, event: "pull_request", head_sha, status: "completed", attempt: 1 });
    }

    pub fn pulls(&self) -> Vec<Issue> {
        self.issues.iter().filter(|issue| issue.pull.is_some()).cloned().collect()
    }

    /// The issues whose title holds this text.
    pub fn titled(&self, text: &str) -> Vec<Issue> {
        self.issues.iter().filter(|issue| issue.pull.is_none() && issue.title.contains(text)).cloned().collect()
    }

    pub fn comments_on(&self, thread: u64) -> Vec<Comment> {
        self.comments.iter().filter(|comment| comment.thread == thread).cloned().collect()
    }

    /// As on GitHub, an open pull request follows its branch, and closes when that is deleted or has
    /// nothing left to merge.
    pub(super) fn follow_branches(&mut self) {
        for open in self.pulls().into_iter().filter(|issue| issue.closed.is_none()) {
            let pull = open.pull.unwrap();
            match self.tip(&pull.head) {
                Some(tip) if tip == pull.head_sha => {}
                Some(tip) if !self.contains(&pull.base, &tip) => {
                    self.issue(open.number).pull.as_mut().unwrap().head_sha = tip;
                }
                _ => self.close(open.number),
            }
        }
    }

    pub(super) fn contains(&self, branch: &str, commit: &str) -> bool {
        git::run(&self.bare, &["merge-base", "--is-ancestor", commit, &format!("refs/heads/{branch}")]).is_some()
    }
}
