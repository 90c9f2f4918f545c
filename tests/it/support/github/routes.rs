//! The API's endpoints, with GitHub's permissions, limits and refusals.

use serde_json::{Value, json};

use super::{
    REPOSITORY, shapes,
    world::{Call, Issue, Run, Token, World},
};

type Refusal = (u16, &'static str);
type Answer = Result<(u16, Value), Refusal>;

const NOT_FOUND: Refusal = (404, "Not Found");
const NO_PERMISSION: Refusal = (403, "Resource not accessible by integration");

pub fn answer(world: &mut World, call: &Call) -> Answer {
    let token = world.tokens.get(&call.token).cloned().ok_or((401, "Bad credentials"))?;
    let is_app = token.login.ends_with("[bot]");
    match call.path.as_str() {
        "/user" if is_app => return Err(NO_PERMISSION),
        "/user" => return Ok((200, shapes::profile(world, token.login))),
        "/api/graphql" if call.body["query"] == "{ viewer { login } }" => {
            return Ok((200, json!({"data": {"viewer": {"login": token.login}}})));
        }
        "/api/graphql" => return Ok((200, auto_merge(world, &token, &call.body))),
        _ => {}
    }
    let path = call.path.strip_prefix(&format!("/repos/{REPOSITORY}/")).ok_or(NOT_FOUND)?;
    let needs = |scope| if token.writes.contains(&scope) { Ok(()) } else { Err(NO_PERMISSION) };
    let scope_of = |issue: &Issue| if issue.pull.is_some() { "pull-requests" } else { "issues" };
    let field = |name: &str| call.body[name].as_str().unwrap_or_default();
    let filter = |name: &str, value: &str| call.query.get(name).is_none_or(|wanted| wanted == value);
    let in_state = |issue: &&Issue| match call.query.get("state").map_or("open", String::as_str) {
        "all" => true,
        state => (state == "open") == issue.closed.is_none(),
    };
    if is_oversized(&call.body) {
        world.violations.push(format!("{} {} is past a size limit", call.method, call.path));
        return Err((422, "Validation Failed"));
    }
    match (call.method.as_str(), &path.split('/').collect::<Vec<_>>()[..]) {
        ("GET", ["collaborators", login, "permission"]) => {
            let role = *world.roles.get(*login).ok_or(NOT_FOUND)?;
            let permission = [("maintain", "write"), ("triage", "read")].iter().find(|(name, _)| *name == role);
            Ok((200, json!({"permission": permission.map_or(role, |shown| shown.1), "role_name": role, "user": null})))
        }
        ("GET", ["issues"]) => {
            let labelled = |issue: &&Issue| call.query.get("labels").is_none_or(|label| issue.labels.contains(label));
            let mut found: Vec<_> = world.issues.iter().filter(in_state).filter(labelled).collect();
            if call.query.get("direction").is_none_or(|direction| direction != "asc") {
                found.reverse();
            }
            Ok((200, found.into_iter().map(|issue| shapes::issue(world, issue)).collect()))
        }
        ("POST", ["issues"]) if world.issues_disabled => Err((410, "Issues has been disabled in this repository.")),
        ("POST", ["issues"]) => {
            needs("issues")?;
            let labels: Vec<_> = call.body["labels"].as_array().into_iter().flatten().flat_map(Value::as_str).collect();
            world.open_issue(token.login, field("title"), field("body"), &labels);
            Ok((201, shapes::issue(world, world.issues.last().unwrap())))
        }
        ("GET", ["issues", "comments"]) => {
            let since = call.query.get("since").map(|since| since.parse().unwrap());
            let found = world.comments.iter().filter(|comment| Some(comment.created) >= since);
            Ok((200, found.map(|comment| shapes::comment(world, comment)).collect()))
        }
        ("PATCH", ["issues", "comments", id]) => {
            let at = world.comments.iter().position(|comment| comment.id.to_string() == *id).ok_or(NOT_FOUND)?;
            needs(scope_of(world.issue(world.comments[at].thread)))?;
            (world.comments[at].body, world.comments[at].edited) = (field("body").to_owned(), true);
            Ok((200, shapes::comment(world, &world.comments[at])))
        }
        ("GET", ["issues", number]) => Ok((200, shapes::issue(world, &numbered(world, number)?))),
        ("GET", ["issues", number, "events"]) => {
            let issue = numbered(world, number)?;
            let by = issue.labeller.as_ref().unwrap_or(&issue.author);
            Ok((200, issue.labels.iter().map(|label| shapes::labelling(world, by, label)).collect()))
        }
        ("GET", ["issues", number, "comments"]) => {
            let found = world.comments_on(numbered(world, number)?.number);
            Ok((200, found.iter().map(|comment| shapes::comment(world, comment)).collect()))
        }
        ("POST", ["issues", number, "comments"]) => {
            let issue = numbered(world, number)?;
            needs(scope_of(&issue))?;
            world.comment(issue.number, token.login, field("body"));
            Ok((201, shapes::comment(world, world.comments.last().unwrap())))
        }
        ("POST", ["issues", number, "labels"]) => {
            needs("issues")?;
            let number = numbered(world, number)?.number;
            world.issue(number).labels.push(call.body["labels"][0].as_str().unwrap().to_owned());
            Ok((200, shapes::issue(world, &world.issues[number as usize - 1])["labels"].take()))
        }
        ("PATCH", [kind @ ("issues" | "pulls"), number]) => {
            let old = numbered(world, number)?;
            needs(scope_of(&old))?;
            let issue = world.issue(old.number);
            issue.title = call.body["title"].as_str().map_or(old.title, str::to_owned);
            issue.body = call.body["body"].as_str().map_or(old.body, str::to_owned);
            match field("state") {
                "open" => issue.closed = None,
                "closed" => world.close(old.number),
                _ => {}
            }
            let shape = if *kind == "pulls" { shapes::pull } else { shapes::issue };
            Ok((200, shape(world, &numbered(world, number)?)))
        }
        ("GET", ["pulls"]) => {
            let from_head = |issue: &&Issue| {
                let label = |pull: &super::world::Pull| {
                    format!("{}:{}", pull.head_repository.split('/').next().unwrap(), pull.head)
                };
                issue.pull.as_ref().is_some_and(|pull| filter("head", &label(pull)))
            };
            let found = world.issues.iter().rev().filter(in_state).filter(from_head);
            Ok((200, found.map(|issue| shapes::pull(world, issue)).collect()))
        }
        ("GET", ["pulls", number]) => Ok((200, shapes::pull(world, &numbered(world, number)?))),
        ("POST", ["pulls"]) => {
            needs("pull-requests")?;
            let tip = world.tip(field("head")).ok_or((422, "Validation Failed: head is invalid"))?;
            let is_twin = |issue: &Issue| issue.closed.is_none() && issue.pull.as_ref().unwrap().head == field("head");
            if world.pulls_forbidden && is_app {
                return Err((403, "GitHub Actions is not permitted to create or approve pull requests."));
            } else if world.pulls().iter().any(is_twin) {
                return Err((422, "Validation Failed: a pull request already exists"));
            } else if world.contains(field("base"), &tip) {
                return Err((422, "Validation Failed: no commits between the branches"));
            }
            let number = world.open_pull(token.login, field("head"), field("title"), field("body"));
            world.issue(number).pull.as_mut().unwrap().base = field("base").to_owned();
            Ok((201, shapes::pull(world, world.issues.last().unwrap())))
        }
        ("GET", ["commits", sha, "check-runs"]) => {
            let wanted =
                |check: &Value| check["head_sha"] == *sha && filter("check_name", check["name"].as_str().unwrap());
            let found = (0..world.checks.len()).rev().filter(|&at| wanted(&world.checks[at]));
            let found: Vec<_> = found.map(|at| shapes::check(world, at)).collect();
            Ok((200, json!({"total_count": found.len(), "check_runs": found})))
        }
        ("POST", ["check-runs"]) if !is_app => Err((403, "You must authenticate via a GitHub App.")),
        ("POST", ["check-runs"]) => {
            needs("checks")?;
            world.checks.push(call.body.clone());
            Ok((201, shapes::check(world, world.checks.len() - 1)))
        }
        ("GET", ["commits", sha, "statuses"]) => {
            let found = (0..world.statuses.len()).rev().filter(|&at| world.statuses[at]["sha"] == *sha);
            Ok((200, found.map(|at| shapes::status(world, at)).collect()))
        }
        ("POST", ["statuses", sha]) => {
            needs("statuses")?;
            world.statuses.push(shapes::with(call.body.clone(), json!({"sha": sha})));
            Ok((201, shapes::status(world, world.statuses.len() - 1)))
        }
        ("GET", ["actions", "workflows", workflow, "runs"]) => {
            let wanted = |run: &Run| {
                run.workflow == *workflow && filter("event", run.event) && filter("head_sha", &run.head_sha)
            };
            let found = (0..world.runs.len()).rev().filter(|&at| wanted(&world.runs[at]));
            let found: Vec<_> = found.map(|at| shapes::run(world, at)).collect();
            Ok((200, json!({"total_count": found.len(), "workflow_runs": found})))
        }
        ("POST", ["actions", "workflows", workflow, "dispatches"]) => {
            needs("actions")?;
            let (workflow, head_sha) = (workflow.to_string(), world.tip(field("ref")).ok_or((422, "No ref found"))?);
            world.runs.push(Run { workflow, event: "workflow_dispatch", head_sha, status: "queued", attempt: 1 });
            Ok((204, Value::Null))
        }
        ("GET", ["actions", "runs", id]) => Ok((200, shapes::run(world, index(id, world.runs.len())?))),
        ("POST", ["actions", "runs", id, "rerun"]) => {
            needs("actions")?;
            let at = index(id, world.runs.len())?;
            let run = &mut world.runs[at];
            if run.status != "completed" {
                return Err((403, "This workflow is already running"));
            }
            (run.status, run.attempt) = ("queued", run.attempt + 1);
            Ok((201, json!({})))
        }
        _ => {
            world.violations.push(format!("the fake has no {} {}", call.method, call.path));
            Err(NOT_FOUND)
        }
    }
}

/// The place in a list of what has this number, counted from 1.
fn index(number: &str, length: usize) -> Result<usize, Refusal> {
    number.parse::<usize>().ok().filter(|number| (1..=length).contains(number)).map(|n| n - 1).ok_or(NOT_FOUND)
}

fn numbered(world: &World, number: &str) -> Result<Issue, Refusal> {
    Ok(world.issues[index(number, world.issues.len())?].clone())
}

/// In bytes, which is the stricter reading.
fn is_oversized(body: &Value) -> bool {
    let over = |value: &Value, most| value.as_str().is_some_and(|text| text.len() > most);
    let annotations = body["output"]["annotations"].as_array().map_or(&[][..], Vec::as_slice);
    let limits = [("/body", 65_535), ("/title", 256), ("/description", 140), ("/output/summary", 65_535)];
    limits.iter().any(|(field, most)| body.pointer(field).is_some_and(|value| over(value, *most)))
        || annotations.len() > 50
        || annotations.iter().any(|annotation| over(&annotation["title"], 255) || over(&annotation["message"], 64_000))
}

fn auto_merge(world: &mut World, token: &Token, body: &Value) -> Value {
    let refuse = |message: &str| json!({"data": null, "errors": [{"message": message}]});
    let variable = |name: &str| body["variables"][name].as_str().unwrap_or_default();
    let (forbidden, squash_only) = (world.auto_merge_forbidden, world.squash_only);
    let pull = world.issue(variable("id").trim_start_matches("node-").parse().unwrap()).pull.as_mut().unwrap();
    if !token.writes.contains(&"pull-requests") {
        return refuse(NO_PERMISSION.1);
    } else if body["query"].as_str().unwrap().contains("disablePullRequestAutoMerge") {
        pull.auto_merge = None;
    } else if forbidden {
        return refuse("Auto merge is not allowed for this repository");
    } else if squash_only && variable("method") != "SQUASH" {
        return refuse("Merge method merge commits are not allowed on this repository");
    } else if variable("head") != pull.head_sha {
        return refuse("Head sha didn't match expected head sha");
    } else {
        pull.auto_merge = Some(variable("method").to_owned());
    }
    json!({"data": {}})
}
