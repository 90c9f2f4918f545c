//! The fake's objects as JSON, with every field that GitHub's description requires.

use serde_json::{Value, json};

use super::{
    BOT, REPOSITORY, WRITER,
    world::{Comment, Issue, World, now},
};

pub fn with(mut object: Value, more: Value) -> Value {
    let Value::Object(more) = more else { panic!("not an object") };
    object.as_object_mut().unwrap().extend(more);
    object
}

/// Fields that all have one value.
fn all(names: &str, value: Value) -> Value {
    names.split_whitespace().map(|name| (name.to_owned(), value.clone())).collect()
}

/// What nearly every object has, with a `NAME_url` for each of `links`.
fn object(world: &World, id: u64, links: &str) -> Value {
    let urls =
        format!("html {links}").split_whitespace().map(|name| (format!("{name}_url"), world.url.clone())).collect();
    with(
        urls,
        json!({"id": id, "node_id": format!("node-{id}"), "url": world.url, "created_at": now(), "updated_at": now()}),
    )
}

fn user(world: &World, login: &str) -> Value {
    let links = "avatar events followers following gists organizations received_events repos starred subscriptions";
    let kind = if login.ends_with("[bot]") { "Bot" } else { "User" };
    with(object(world, 1, links), json!({"login": login, "type": kind, "site_admin": false, "gravatar_id": ""}))
}

pub fn profile(world: &World, login: &str) -> Value {
    let blank = all("name company blog location email hireable bio", Value::Null);
    with(with(user(world, login), blank), all("public_repos public_gists followers following", json!(0)))
}

fn repository(world: &World, full_name: &str) -> Value {
    let links = "archive assignees blobs branches collaborators comments commits compare contents contributors \
        deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys \
        labels languages merges milestones notifications pulls releases stargazers statuses subscribers subscription \
        tags teams trees clone git ssh svn";
    let (owner, name) = full_name.split_once('/').unwrap();
    let parts = [
        all("description homepage language license mirror_url pushed_at", Value::Null),
        all("forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count", json!(0)),
        all("fork archived disabled has_downloads has_pages has_projects has_wiki", json!(false)),
        json!({"name": name, "full_name": full_name, "owner": user(world, owner), "default_branch": "main"}),
        json!({"private": true, "has_issues": !world.issues_disabled}),
    ];
    parts.into_iter().fold(object(world, 1, links), with)
}

pub fn issue(world: &World, issue: &Issue) -> Value {
    let label = |name| {
        let blank = all("description archived_at archived_by", Value::Null);
        with(with(object(world, 1, ""), blank), json!({"name": name, "color": "ededed", "default": false}))
    };
    let comments = world.comments_on(issue.number);
    let updated = comments.iter().map(|comment| comment.created).chain(issue.closed).max().unwrap_or(issue.created);
    let fields = json!({
        "number": issue.number, "title": issue.title, "body": (!issue.body.is_empty()).then_some(&issue.body),
        "user": user(world, &issue.author), "labels": issue.labels.iter().map(label).collect::<Value>(),
        "state": if issue.closed.is_some() { "closed" } else { "open" },
        "created_at": issue.created, "closed_at": issue.closed, "updated_at": updated, "comments": comments.len(),
        "closed_by": issue.closed.map(|_| user(world, issue.closer.unwrap_or(WRITER))),
        "assignee": null, "milestone": null, "locked": false, "author_association": "NONE",
    });
    let mut shape = with(object(world, issue.number, "comments events labels repository"), fields);
    if issue.pull.is_some() {
        shape["pull_request"] = all("url html_url diff_url patch_url", json!(world.url));
    }
    shape
}

pub fn labelling(world: &World, by: &str, label: &str) -> Value {
    let fields = json!({"event": "labeled", "actor": user(world, by), "label": {"name": label, "color": "ededed"}});
    with(with(object(world, 1, ""), all("commit_id commit_url performed_via_github_app", Value::Null)), fields)
}

/// It serves for both a listing and a single pull request.
pub fn pull(world: &World, of: &Issue) -> Value {
    let pull = of.pull.as_ref().unwrap();
    let side = |full_name: &str, branch: &str, sha: &str| {
        let repo = repository(world, full_name);
        json!({"label": branch, "ref": branch, "sha": sha, "user": repo["owner"], "repo": repo})
    };
    let auto_merge = pull.auto_merge.as_ref().map(|method| {
        let fields = json!({"enabled_by": user(world, BOT), "merge_method": method.to_lowercase()});
        with(fields, all("commit_title commit_message", json!("")))
    });
    let links = "comments commits statuses html issue review_comments review_comment self";
    let parts = [
        issue(world, of),
        all("additions deletions changed_files commits review_comments", json!(0)),
        all("merge_commit_sha merged_by mergeable", Value::Null),
        json!({
            "head": side(&pull.head_repository, &pull.head, &pull.head_sha),
            "base": side(REPOSITORY, &pull.base, &world.tip(&pull.base).unwrap()),
            "merged": pull.merged, "merged_at": of.closed.filter(|_| pull.merged), "auto_merge": auto_merge,
            "mergeable_state": "unknown", "maintainer_can_modify": false, "_links": all(links, json!({"href": world.url})),
        }),
    ];
    let mut shape = parts
        .into_iter()
        .fold(object(world, 0, "commits diff issue patch review_comment review_comments statuses"), with);
    shape.as_object_mut().unwrap().remove("pull_request");
    shape
}

pub fn comment(world: &World, comment: &Comment) -> Value {
    // The times of an untouched comment can differ by a second.
    let updated =
        comment.created + jiff::SignedDuration::from_secs(if comment.edited { 60 } else { comment.id as i64 % 2 });
    let fields = json!({
        "body": comment.body, "user": user(world, &comment.author), "created_at": comment.created, "updated_at": updated,
        "issue_url": format!("{}/api/v3/repos/{REPOSITORY}/issues/{}", world.url, comment.thread),
        // Misleading on purpose: it is no permission.
        "author_association": "MEMBER",
    });
    with(object(world, comment.id, ""), fields)
}

pub fn check(world: &World, at: usize) -> Value {
    let sent = &world.checks[at];
    let mut shape =
        with(object(world, at as u64 + 1, "details"), all("check_suite app started_at completed_at", Value::Null));
    shape = with(with(shape, sent.clone()), json!({"pull_requests": []}));
    shape["output"] = json!({
        "title": sent["output"]["title"], "summary": sent["output"]["summary"], "text": null, "annotations_url": world.url,
        "annotations_count": sent["output"]["annotations"].as_array().map_or(0, Vec::len),
    });
    shape
}

pub fn status(world: &World, at: usize) -> Value {
    let blank = all("creator target_url", Value::Null);
    with(with(object(world, at as u64 + 1, "avatar"), blank), world.statuses[at].clone())
}

pub fn run(world: &World, at: usize) -> Value {
    let run = &world.runs[at];
    let fields = json!({
        "event": run.event, "status": run.status, "head_sha": run.head_sha, "run_attempt": run.attempt,
        "path": run.workflow, "display_title": run.workflow, "run_number": at + 1, "workflow_id": 1, "pull_requests": [],
        "repository": repository(world, REPOSITORY), "head_repository": repository(world, REPOSITORY),
        "head_branch": null, "head_commit": null, "conclusion": null,
    });
    with(object(world, at as u64 + 1, "jobs logs check_suite cancel rerun artifacts workflow"), fields)
}
