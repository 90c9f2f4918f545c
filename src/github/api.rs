//! The endpoints that gap-loop uses. Each create says how to find what it made, since none of them
//! takes an idempotency key.

use http::Method;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Cause, Client, Error, Result,
    client::{Request, decode},
    types::{CheckRun, Comment, Issue, Made, Patch, Pull, Status, User, WorkflowRun},
};
use crate::model::ids::CommitId;

const READ_THREADS: &str = "issues: read` and `pull-requests: read";
const WRITE_THREADS: &str = "issues: write` and `pull-requests: write";

pub(super) fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Our bodies open with a marker that is theirs alone.
fn same_marker(a: &str, b: &str) -> bool {
    a.lines().next() == b.lines().next()
}

impl Client {
    /// The person whom the token acts for. An App's token, the default one included, has none.
    pub fn person(&self) -> Result<Option<String>> {
        match self.get::<User>(&self.request("ask whose token this is", "metadata: read", "/user")) {
            Ok(user) => Ok((!user.is_bot()).then_some(user.login)),
            Err(Error { cause: Cause::Permission(_) | Cause::Refused(_) | Cause::NotFound, .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn can_write(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
            role_name: Option<String>,
        }
        let path = format!("collaborators/{}/permission", encoded(login));
        let writes = |role: &str| matches!(role, "admin" | "maintain" | "write");
        match self.get::<Access>(&self.request("check a commenter's permission", "contents: read", &path)) {
            // A custom role has its own name, and `permission` gives the role that it builds on.
            Ok(access) => Ok(match access.role_name.as_deref() {
                Some("read" | "triage") => false,
                role => role.is_some_and(writes) || writes(&access.permission),
            }),
            Err(Error { cause: Cause::NotFound, .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Open and closed.
    pub fn issues_labelled(&self, label: &str) -> Result<Vec<Issue>> {
        self.issues(&format!("state=all&labels={}", encoded(label)))
    }

    pub fn issue(&self, number: u64) -> Result<Issue> {
        self.get(&self.request("read the issue", "issues: read", &format!("issues/{number}")))
    }

    /// Who last put this label on an issue.
    pub fn labeller(&self, number: u64, label: &str) -> Result<Option<User>> {
        #[derive(Deserialize)]
        struct Event {
            event: String,
            actor: Option<User>,
            #[serde(default)]
            label: Value,
        }
        let path = format!("issues/{number}/events?per_page=100");
        let events: Vec<Event> = self.list(&self.request("list the issue's events", "issues: read", &path))?;
        let is_ours = |it: &Event| it.label["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(label));
        Ok(events.into_iter().rfind(|it| it.event == "labeled" && is_ours(it)).and_then(|it| it.actor))
    }

    pub fn open_issues(&self) -> Result<Vec<Issue>> {
        self.issues("state=open")
    }

    fn issues(&self, filter: &str) -> Result<Vec<Issue>> {
        // Oldest first, so that a new issue cannot shift the pages.
        let path = format!("issues?{filter}&sort=created&direction=asc&per_page=100");
        let all: Vec<Issue> = match self.list(&self.request("list the issues", "issues: read", &path)) {
            Err(Error { cause: Cause::IssuesDisabled, .. }) => Vec::new(),
            listed => listed?,
        };
        Ok(all.into_iter().filter(|issue| !issue.is_pull()).collect())
    }

    pub fn create_issue(&self, title: &str, body: &str, label: &str) -> Result<Made> {
        let request = self.request("open an issue", "issues: write", "issues");
        self.create(request.sending(Method::POST, json!({"title": title, "body": body, "labels": [label]})), || {
            let found = self.open_issues()?.into_iter().rfind(|issue| same_marker(&issue.body, body));
            Ok(found.map(|issue| Made { number: issue.number, ..Made::default() }))
        })
    }

    pub fn update_issue(&self, number: u64, patch: &Patch) -> Result<()> {
        self.update(self.request("update an issue", "issues: write", &format!("issues/{number}")), json!(patch))
    }

    pub fn add_label(&self, number: u64, label: &str) -> Result<()> {
        let request = self.request("label an issue", "issues: write", &format!("issues/{number}/labels"));
        self.write(&request.sending(Method::POST, json!({"labels": [label]})), || Ok(false)).map(drop)
    }

    /// The newest hundred pull requests from one of the repository's own branches, newest first.
    pub fn pulls_from(&self, branch: &str) -> Result<Vec<Pull>> {
        let owner = self.site.repository.split('/').next().unwrap_or_default();
        let path = format!("pulls?state=all&head={}&per_page=100", encoded(&format!("{owner}:{branch}")));
        let mut pulls: Vec<Pull> = self.get(&self.request("list the pull requests", "pull-requests: read", &path))?;
        pulls.retain(|pull| pull.head.is(&self.site.repository, branch));
        pulls.sort_by_key(|pull| std::cmp::Reverse(pull.issue.number));
        Ok(pulls)
    }

    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.get(&self.request("read the pull request", "pull-requests: read", &format!("pulls/{number}")))
    }

    /// Who closed an issue or a pull request, if GitHub says.
    pub fn closer(&self, number: u64) -> Result<Option<User>> {
        #[derive(Deserialize)]
        struct Closed {
            closed_by: Option<User>,
        }
        match self.get::<Closed>(&self.request(
            "ask who closed the pull request",
            READ_THREADS,
            &format!("issues/{number}"),
        )) {
            Err(Error { cause: Cause::IssuesDisabled, .. }) => Ok(None),
            closed => Ok(closed?.closed_by),
        }
    }

    pub fn create_pull(&self, head: &str, base: &str, title: &str, body: &str) -> Result<Made> {
        let request = self.request("open the pull request", "pull-requests: write", "pulls");
        let fields = json!({"head": head, "base": base, "title": title, "body": body});
        self.create(request.sending(Method::POST, fields), || {
            let found =
                self.pulls_from(head)?.into_iter().find(|pull| pull.issue.is_open() && pull.base.branch == base);
            Ok(found.map(|pull| Made { number: pull.issue.number, node_id: pull.node_id }))
        })
    }

    pub fn update_pull(&self, number: u64, patch: &Patch) -> Result<()> {
        let request = self.request("update the pull request", "pull-requests: write", &format!("pulls/{number}"));
        self.update(request, json!(patch))
    }

    /// GitHub merges only if the head is still `head`.
    pub fn enable_auto_merge(&self, node_id: &str, head: &CommitId, method: &str) -> Result<()> {
        let query = "mutation($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod!) { \
            enablePullRequestAutoMerge(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method}) \
            { clientMutationId } }";
        let body = json!({"query": query, "variables": {"id": node_id, "head": head, "method": method}});
        self.mutate("turn on auto-merge", "contents: write` and `pull-requests: write", body)
    }

    pub fn disable_auto_merge(&self, node_id: &str) -> Result<()> {
        let query =
            "mutation($id: ID!) { disablePullRequestAutoMerge(input: {pullRequestId: $id}) { clientMutationId } }";
        self.mutate(
            "turn off auto-merge",
            "pull-requests: write",
            json!({"query": query, "variables": {"id": node_id}}),
        )
    }

    pub fn comments(&self, thread: u64) -> Result<Vec<Comment>> {
        self.list(&self.request("list the comments", READ_THREADS, &format!("issues/{thread}/comments?per_page=100")))
    }

    /// The comments of several threads, oldest first, by whichever way takes fewer requests.
    pub fn comments_of(&self, threads: &[&Issue]) -> Result<Vec<Comment>> {
        let oldest = threads.iter().map(|thread| thread.created_at).min();
        if let Some(since) = oldest.filter(|_| threads.len() > 1) {
            let since = Timestamp::from_second(since.as_second() - 1).unwrap_or(since);
            let path = format!("issues/comments?since={since}&sort=created&direction=asc&per_page=100");
            let first = self.page::<Comment>(&self.request("list the comments", READ_THREADS, &path))?;
            if first.pages.is_some_and(|pages| pages <= threads.len()) {
                let mut all = self.rest_of(first)?;
                all.retain(|comment| threads.iter().any(|thread| thread.number == comment.thread()));
                return Ok(all);
            }
        }
        let mut all = threads.iter().map(|thread| self.comments(thread.number)).collect::<Result<Vec<_>>>()?.concat();
        all.sort_by_key(|comment| comment.id);
        Ok(all)
    }

    pub fn create_comment(&self, thread: u64, body: &str) -> Result<()> {
        let request = self.request("comment", WRITE_THREADS, &format!("issues/{thread}/comments"));
        // The whole body must match, since a person's comment may hold a copy of the marker.
        let landed = || Ok(self.comments(thread)?.iter().any(|comment| comment.body.trim() == body.trim()));
        self.write(&request.sending(Method::POST, json!({"body": body})), landed).map(drop)
    }

    pub fn update_comment(&self, id: u64, body: &str) -> Result<()> {
        let request = self.request("update the comment", "pull-requests: write", &format!("issues/comments/{id}"));
        self.update(request, json!({"body": body}))
    }

    /// Whether the newest run of its name on its commit, which is the one that GitHub shows, is this one.
    pub fn has_check(&self, check: &CheckRun) -> Result<bool> {
        let path = format!("commits/{}/check-runs?check_name={}&per_page=100", check.head_sha, encoded(check.name));
        let listing: Value = self.get(&self.request("list the check runs", "checks: write", &path))?;
        let newest = listing["check_runs"].as_array().into_iter().flatten().max_by_key(|run| run["id"].as_u64());
        Ok(newest.is_some_and(|run| run["external_id"] == check.external_id))
    }

    /// One request, already completed: a workflow may not be allowed to update a check run.
    pub fn create_check(&self, check: &CheckRun) -> Result<()> {
        let mut fields = json!(check);
        fields["status"] = "completed".into();
        let request = self.request("create the check run", "checks: write", "check-runs");
        self.write(&request.sending(Method::POST, fields), || self.has_check(check)).map(drop)
    }

    /// Whether the newest status of its context says the same. Its link may differ.
    pub fn has_status(&self, commit: &CommitId, status: &Status) -> Result<bool> {
        let path = format!("commits/{commit}/statuses?per_page=100");
        let newest_first: Vec<Status> = self.list(&self.request("list the statuses", "statuses: write", &path))?;
        let shown = newest_first.iter().find(|shown| shown.context == status.context);
        Ok(shown.is_some_and(|shown| shown.state == status.state && shown.description == status.description))
    }

    pub fn create_status(&self, commit: &CommitId, status: &Status) -> Result<()> {
        let request = self.request("set the commit status", "statuses: write", &format!("statuses/{commit}"));
        self.write(&request.sending(Method::POST, json!(status)), || self.has_status(commit, status)).map(drop)
    }

    /// The runs that were dispatched in the last 24 hours, newest first.
    pub fn dispatched_runs(&self, workflow: &str) -> Result<Vec<WorkflowRun>> {
        let since = Timestamp::from_second(Timestamp::now().as_second() - 24 * 3600).unwrap_or_default();
        self.runs(workflow, &format!("event=workflow_dispatch&created={}", encoded(&format!(">={since}"))))
    }

    /// The workflow's newest run for a pull request at this commit.
    pub fn run_for(&self, workflow: &str, head: &CommitId) -> Result<Option<WorkflowRun>> {
        Ok(self.runs(workflow, &format!("event=pull_request&head_sha={head}"))?.into_iter().max_by_key(|run| run.id))
    }

    fn runs(&self, workflow: &str, filter: &str) -> Result<Vec<WorkflowRun>> {
        #[derive(Deserialize)]
        struct Listing {
            workflow_runs: Vec<WorkflowRun>,
        }
        let path = format!("actions/workflows/{}/runs?{filter}&per_page=100", encoded(workflow));
        Ok(self.get::<Listing>(&self.request("list the workflow's runs", "actions: write", &path))?.workflow_runs)
    }

    /// `known` are the workflow's [`Self::dispatched_runs`] so far.
    pub fn dispatch(&self, workflow: &str, branch: &str, known: &[WorkflowRun]) -> Result<()> {
        let path = format!("actions/workflows/{}/dispatches", encoded(workflow));
        let request =
            self.request("start a cycle", "actions: write", &path).sending(Method::POST, json!({"ref": branch}));
        let newest = |runs: &[WorkflowRun]| runs.iter().map(|run| run.id).max();
        self.write(&request, || Ok(newest(&self.dispatched_runs(workflow)?) > newest(known))).map(drop)
    }

    pub fn rerun(&self, run: &WorkflowRun) -> Result<()> {
        let request = self.request("run the gate again", "actions: write", &format!("actions/runs/{}", run.id));
        let landed = || Ok(self.get::<WorkflowRun>(&request)?.run_attempt > run.run_attempt);
        let rerun = self.request("run the gate again", "actions: write", &format!("actions/runs/{}/rerun", run.id));
        self.write(&rerun.sending(Method::POST, json!({})), landed).map(drop)
    }

    fn create(&self, request: Request, find: impl Fn() -> Result<Option<Made>>) -> Result<Made> {
        let mut found = None;
        let landed = || {
            found = find()?;
            Ok(found.is_some())
        };
        match self.write(&request, landed)? {
            Some(reply) => decode(&request, &reply),
            None => Ok(found.unwrap_or_default()),
        }
    }

    fn update(&self, request: Request, fields: Value) -> Result<()> {
        self.write(&request.sending(Method::PATCH, fields), || Ok(false)).map(drop)
    }
}
