//! Reads the repository's workflows for what would stop gap-loop, or leak its token.

use anyhow::Result;
use serde_yaml::Value;

use super::{Checks, Health};
use crate::{
    agent::Preset,
    store::{address::UNPUBLISHED, config::Config, project::Project},
};

/// Each step that uses gap-loop's action.
pub struct Workflows(Vec<Step>);

struct Step {
    /// The file, and the job in it.
    place: String,
    workflow: Value,
    job: Value,
    step: Value,
}

impl Workflows {
    pub fn read(project: &Project) -> Result<Self> {
        let mut steps = Vec::new();
        for path in project
            .disk()
            .list(".github/workflows")?
            .iter()
            .filter(|path| path.ends_with(".yml") || path.ends_with(".yaml"))
        {
            // Someone else's workflow that cannot be read is no concern of ours.
            let text = project.disk().read(path).ok().flatten().unwrap_or_default().text;
            let workflow: Value = serde_yaml::from_str(&text).unwrap_or_default();
            let file = path.rsplit('/').next().unwrap_or(path);
            for (name, job) in workflow["jobs"].as_mapping().into_iter().flatten() {
                // A copy of the action may have any name, but then the file has init's.
                let is_ours = |step: &&Value| {
                    uses(step).contains("gap-loop")
                        || (file.starts_with("gap-loop") && !step["with"]["command"].is_null())
                };
                steps.extend(steps_of(job).filter(is_ours).map(|step| Step {
                    place: format!("{file}, job {}", name.as_str().unwrap_or_default()),
                    workflow: workflow.clone(),
                    job: job.clone(),
                    step: step.clone(),
                }));
            }
        }
        Ok(Self(steps))
    }

    /// The cycles that a night's first may go on to start.
    pub fn further_cycles(&self) -> usize {
        self.0.iter().map(Step::daily_cycles).max().unwrap_or(0)
    }

    /// The secrets that gap-loop's steps are given, other than the workflow's own token.
    pub fn secrets(&self) -> Vec<String> {
        let text: String = self.0.iter().filter_map(|step| serde_yaml::to_string(&step.step).ok()).collect();
        let named = text
            .split("secrets.")
            .skip(1)
            .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
        let names: std::collections::BTreeSet<_> =
            named.filter(|name| *name != "GITHUB_TOKEN").map(str::to_owned).collect();
        names.into_iter().collect()
    }

    /// Whether a pull request would be opened with the workflow's own token.
    pub fn publishes_with_own_token(&self) -> bool {
        self.0.iter().any(|step| step.commands().contains(&"publish") && step.has_own_token())
    }

    pub fn check(&self, config: &Config, checks: &mut Checks) {
        if self.0.is_empty() {
            return checks.doubt("none uses gap-loop", "run `gap-loop init` to write them");
        }
        let before = checks.all.len();
        if self.0.iter().any(|step| uses(&step.step).starts_with(UNPUBLISHED)) {
            checks.bad(
                format!("they name {UNPUBLISHED}, which is no repository"),
                "put your copy of gap-loop's repository in its place",
            );
        }
        self.0.iter().for_each(|step| step.check(config, checks));
        if checks.all[before..].iter().all(|check| check.health == Health::Good) {
            checks.good("each job has the permissions that it needs");
        }
    }
}

fn uses(step: &Value) -> &str {
    step["uses"].as_str().unwrap_or_default()
}

fn steps_of(job: &Value) -> impl Iterator<Item = &Value> {
    job["steps"].as_sequence().into_iter().flatten()
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

impl Step {
    fn commands(&self) -> Vec<&str> {
        let events = serde_yaml::to_string(&self.workflow["on"]).unwrap_or_default();
        let by_event =
            [("schedule", "cycle"), ("schedule", "publish"), ("pull_request", "gate"), ("issue_comment", "comment")];
        match self.step["with"]["command"].as_str().filter(|command| *command != "auto") {
            Some(command) => vec![command],
            None => {
                by_event.into_iter().filter(|(event, _)| events.contains(event)).map(|(_, command)| command).collect()
            }
        }
    }

    fn daily_cycles(&self) -> usize {
        number(&self.step["with"]["daily-cycles"]).unwrap_or(0.0) as usize
    }

    fn has_own_token(&self) -> bool {
        self.step["with"]["github-token"]
            .as_str()
            .is_none_or(|token| token.contains("github.token") || token.contains("secrets.GITHUB_TOKEN"))
    }

    /// What the workflow's own token needs and does not have.
    fn lacking(&self) -> Vec<String> {
        let is_shard = self.step["with"]["shard"].as_str().is_some_and(|part| part.contains('/'));
        let needs = |command: &str| match command {
            "gate" if is_shard => "contents:read",
            "cycle" => "contents:read issues:read pull-requests:read",
            "publish" => "contents:write issues:write pull-requests:write checks:write statuses:write",
            "gate" => "contents:read issues:read pull-requests:write checks:write statuses:write",
            "comment" => "contents:read issues:write pull-requests:write actions:write",
            _ => "",
        };
        let granted = self.job.get("permissions").unwrap_or(&self.workflow["permissions"]);
        let has = |scope: &str, level: &str| {
            let given = granted[scope].as_str().or(granted.as_str()).unwrap_or_default();
            given.starts_with("write") || given.starts_with(level)
        };
        let needed = self.commands().into_iter().flat_map(|command| needs(command).split_whitespace());
        let needed =
            needed.chain((self.daily_cycles() > 0).then_some("actions:write")).filter_map(|need| need.split_once(':'));
        let needed = needed.filter(|(scope, _)| self.has_own_token() || ["checks", "statuses"].contains(scope));
        needed.filter(|(scope, level)| !has(scope, level)).map(|(scope, level)| format!("`{scope}: {level}`")).collect()
    }

    fn check(&self, config: &Config, checks: &mut Checks) {
        let (place, lacking) = (&self.place, self.lacking());
        if !lacking.is_empty() {
            checks.bad(
                format!("{place}: the token lacks a permission"),
                format!("add {} to the job's `permissions`", lacking.join(", ")),
            );
        }
        let persists =
            |step: &&Value| uses(step).starts_with("actions/checkout") && step["with"]["persist-credentials"] != false;
        if steps_of(&self.job).any(|step| persists(&step)) {
            checks.doubt(
                format!("{place}: the checkout keeps the token on disk"),
                "give actions/checkout `persist-credentials: false`",
            );
        }
        if !self.commands().contains(&"cycle") {
            return;
        }
        let is_given =
            |key: &String| [&self.step, &self.job, &self.workflow].iter().any(|level| !level["env"][key].is_null());
        for (name, preset) in config.agents.iter().filter_map(|(name, agent)| Some((name, Preset::of(agent.preset?)))) {
            if !preset.keys.iter().chain(&config.agents[name].env).any(is_given) {
                let remedy = format!("add `{0}: ${{{{ secrets.{0} }}}}` to the step's `env`", preset.keys[0]);
                checks.bad(format!("{place}: agent {name} gets no key"), remedy);
            }
        }
        if number(&self.job["timeout-minutes"]).is_some_and(|minutes| minutes <= config.limits.minutes) {
            checks.bad(
                format!("{place}: the job ends before the cycle does"),
                "raise `timeout-minutes` above `limits.minutes`",
            );
        }
    }
}
