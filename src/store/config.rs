//! `.gap-loop/config.yaml`.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    agents::{Agent, Audit, Daily, Panel, Skills},
    problem::{Invalid, Problem},
    source::{Source, join},
    stopping::{Coverage, Watchdogs},
    yaml,
};
use crate::model::{claim::Globs, condition::Condition, reading::Format};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The format of this file: 1.
    pub version: u32,
    /// Prepares each tree that gap-loop creates, such as `npm ci`.
    pub setup: Option<String>,
    /// Paths that an agent may not change, beyond tests, tool config and `.gap-loop/`.
    #[serde(default, deserialize_with = "yaml::list")]
    pub protect: Globs,
    /// Paths where any change waits for a person.
    #[serde(default, deserialize_with = "yaml::list")]
    pub hard_paths: Globs,
    #[serde(deserialize_with = "yaml::unique_keys")]
    pub suites: IndexMap<String, Suite>,
    #[serde(default, deserialize_with = "yaml::unique_keys")]
    pub agents: IndexMap<String, Agent>,
    /// Free text for every brief.
    pub instructions: Option<String>,
    #[serde(default, deserialize_with = "yaml::any_case")]
    pub panel: Panel,
    #[serde(default)]
    pub audit: Audit,
    #[serde(default)]
    pub skills: Skills,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub watchdogs: Watchdogs,
    /// What counts as done, as an expression over the measurements. The default is that every gap is settled.
    pub condition: Option<Condition>,
    /// Asks that every function be executed by some probe, or deferred.
    pub coverage: Option<Coverage>,
    /// By name, commands that offer the product what it must never accept. Exit 0 is acceptance.
    #[serde(default, deserialize_with = "yaml::unique_keys")]
    pub counterexamples: IndexMap<String, String>,
    #[serde(default)]
    pub sandbox: Sandbox,
    #[serde(default)]
    pub receipts: Receipts,
    /// The score that `STOP-DONE` and auto-merge need: from 0 to 1, or `justify`, `act` or `substitute`.
    #[serde(default = "default_threshold", alias = "autonomy_threshold", deserialize_with = "threshold")]
    #[schemars(extend("type" = ["number", "string"]))]
    pub threshold: f64,
    #[serde(default, deserialize_with = "yaml::any_case")]
    pub auto_merge: AutoMerge,
    /// Why the loop may merge by itself. `auto_merge: authorized` needs one.
    pub auto_merge_reason: Option<String>,
}

/// What is neither a score nor a band becomes NaN, for `problems` to name with its line.
fn threshold<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let value = serde_yaml::Value::deserialize(deserializer)?;
    Ok(value.as_f64().or_else(|| crate::model::score::Band::threshold(value.as_str()?).ok()).unwrap_or(f64::NAN))
}

fn default_threshold() -> f64 {
    0.85
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Suite {
    /// One command whose report feeds many claims. It writes to `$GAP_LOOP_REPORT`.
    pub run: Option<String>,
    #[serde(deserialize_with = "yaml::maybe_any_case")]
    pub report: Option<Format>,
    /// Where the command leaves its reports, if not in `$GAP_LOOP_REPORT`. Globs, from `workdir`.
    #[serde(deserialize_with = "yaml::list")]
    pub report_files: Globs,
    /// With `report: exit`, the exit codes that mean a failure. Others but 0 are BROKEN. The default is 1.
    pub failing_codes: Vec<i32>,
    /// A free fix, tried before any agent. `$GAP_LOOP_RULE` names the claim's rule.
    pub fix: Option<String>,
    /// Where the suite's commands and probes run, from the folder that holds `.gap-loop`.
    pub workdir: Option<String>,
    /// The folder of its ledger and probes, if not `.gap-loop/claims/<suite>`. Agents may not change what is in it.
    pub dir: Option<String>,
    pub recurve: Option<super::recurve::Recurve>,
    /// All the files that its commands are shown, and its probes unless they name their own.
    #[serde(deserialize_with = "yaml::list")]
    pub inputs: Globs,
    /// Seconds that one command or probe may take.
    pub timeout: Option<u64>,
    /// Builds what the suite's probes read. It runs on each tree before them.
    pub rebuild: Option<String>,
    /// Commands that must keep succeeding.
    #[serde(deserialize_with = "yaml::list")]
    pub harness: Vec<String>,
    /// Built artifacts that the probes read, by name.
    #[serde(deserialize_with = "yaml::unique_keys")]
    pub reads: IndexMap<String, Artifact>,
}

impl Suite {
    pub fn command_timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(30 * 60))
    }

    pub fn probe_timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(120))
    }
}

/// A file or folder that is built from others. Probes do not run while it is out of date.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    pub artifact: String,
    /// The files that it is built from.
    #[serde(default, deserialize_with = "yaml::list")]
    pub sources: Globs,
    /// A file of which it must be an exact copy.
    pub source: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    /// Gaps given to agents in a cycle.
    pub claims: usize,
    /// Attempts at once.
    pub lanes: usize,
    /// Rounds in an attempt.
    pub rounds: usize,
    /// Attempts on a gap before it is parked.
    pub iterations: usize,
    /// The time of a cycle.
    pub minutes: f64,
    /// The money of a cycle.
    pub dollars: f64,
    /// Calls of agents in a cycle. It also bounds those whose cost is unknown.
    pub calls: u32,
    pub daily: Daily,
    /// Suites and probes at once. The default is one for each processor.
    pub jobs: Option<std::num::NonZeroUsize>,
    /// How often a verdict that matters is measured again, to expose a flaky one.
    pub reruns: usize,
    /// Changed lines in one machine-written change.
    pub diff_lines: usize,
    /// Fixes that may wait for review on the staging branch.
    pub unreviewed: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            claims: 20,
            lanes: 1,
            rounds: 5,
            iterations: 6,
            minutes: 50.0,
            dollars: 10.0,
            calls: 100,
            daily: Daily::default(),
            jobs: None,
            reruns: 2,
            diff_lines: 2000,
            unreviewed: 100,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sandbox {
    /// Whether probes and agents are kept from files that are not theirs.
    pub files: bool,
    /// Variables that commands, probes and agents get, beyond the built-in list.
    #[serde(deserialize_with = "yaml::list")]
    pub env: Vec<String>,
    /// Paths outside their tree that they may write.
    #[serde(deserialize_with = "yaml::list")]
    pub write: Vec<String>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self { files: true, env: Vec::new(), write: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Receipts {
    /// Reads a hash on standard input and prints its signature.
    pub signer: Option<String>,
    /// Reads a hash on standard input, and exits 0 if `$GAP_LOOP_SIGNATURE` is its signature.
    pub verifier: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum AutoMerge {
    /// A person merges.
    #[default]
    Hold,
    Off,
    Authorized,
}

impl Config {
    pub fn parse(source: &Source) -> Result<Self, Invalid> {
        // A newer file may have keys that this release does not know, so its version is the real cause.
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if let Ok(Versioned { version }) = yaml::parse(source)
            && version != VERSION
        {
            let problem =
                source.problem_at(&["version"], format!("this gap-loop reads version {VERSION}, not {version}"));
            return Err(Invalid(vec![problem.help("upgrade gap-loop, or correct the version")]));
        }
        let config: Self = yaml::parse(source).map_err(|problem| Invalid(vec![problem]))?;
        Invalid::unless_empty(config.problems(source))?;
        Ok(config)
    }

    fn problems(&self, source: &Source) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut require = |holds: bool, route: &[&str], message: &str, help: &str| {
            if !holds {
                problems.push(source.problem_at(route, message).help(help));
            }
        };
        require(!self.suites.is_empty(), &["suites"], "there is no suite, so nothing can be measured", "add one");
        for (name, suite) in &self.suites {
            let at = |key| ["suites", name, key];
            require(is_name(name), &["suites", name], "this is not a usable name", NAME_HELP);
            let reports =
                "say what it writes to $GAP_LOOP_REPORT: junit, libtest, go, jest, sarif, eslint, cargo, lines or exit";
            require(suite.run.is_none() || suite.report.is_some(), &at("run"), "`run` needs a `report`", reports);
            require(
                suite.report.is_none() || suite.run.is_some(),
                &at("report"),
                "`report` needs a `run`",
                "add the command",
            );
            require(suite.timeout != Some(0), &at("timeout"), "the timeout is 0", "give it in seconds");
            let is_relative = !suite.workdir.as_deref().unwrap_or_default().starts_with('/');
            require(
                is_relative,
                &at("workdir"),
                "`workdir` is absolute",
                "give it from the folder that holds .gap-loop",
            );
            let is_inside = suite.dir.as_ref().is_none_or(|dir| join("", dir).is_some_and(|dir| !dir.is_empty()));
            require(is_inside, &at("dir"), "`dir` must be a folder inside the project", "give a relative path");
            for (rule, reads) in &suite.reads {
                let at = ["suites", name, "reads", rule];
                let paths_are_inside = [Some(&reads.artifact), reads.source.as_ref()]
                    .into_iter()
                    .flatten()
                    .all(|path| join("", path).is_some_and(|path| !path.is_empty()));
                require(paths_are_inside, &at, "an artifact must be inside the project", "give a relative path");
                let has_origin = reads.source.is_some() || !reads.sources.is_empty();
                require(has_origin, &at, "nothing says what this artifact is made from", "add `sources` or `source`");
            }
        }
        for (name, agent) in &self.agents {
            require(is_name(name), &["agents", name], "this is not a usable name", NAME_HELP);
            if let Some((key, message, help)) = agent.fault() {
                require(false, &["agents", name, key], message, help);
            }
        }
        for (name, line) in &self.counterexamples {
            require(is_name(name), &["counterexamples", name], "this is not a usable name", NAME_HELP);
            require(!line.trim().is_empty(), &["counterexamples", name], "there is nothing to run", "give a command");
        }
        for (id, reason) in self.coverage.iter().flat_map(|coverage| &coverage.deferred) {
            require(!reason.trim().is_empty(), &["coverage", "deferred", id], "a deferral needs a reason", "say why");
        }
        let Limits { lanes, rounds, iterations, minutes, dollars, .. } = self.limits;
        for (key, value) in [("lanes", lanes), ("rounds", rounds), ("iterations", iterations)] {
            require(value > 0, &["limits", key], "this limit is 0", "make it at least 1");
        }
        require(
            minutes > 0.0 && minutes < 1e6,
            &["limits", "minutes"],
            "this is not a usable time",
            "give it in minutes",
        );
        require(dollars >= 0.0, &["limits", "dollars"], "this is not a usable amount", "give it in dollars");
        for (key, amount) in [("dollars", self.limits.daily.dollars), ("minutes", self.limits.daily.minutes)] {
            require(
                (0.0..1e9).contains(&amount),
                &["limits", "daily", key],
                "this is not a usable amount",
                "give a number",
            );
        }
        require(
            (0.0..=1.0).contains(&self.threshold),
            &["threshold"],
            "a score is from 0 to 1",
            "the default is 0.85, and the bands are justify, act and substitute",
        );
        let has_reason = self.auto_merge_reason.as_deref().is_some_and(|reason| !reason.trim().is_empty());
        let is_allowed = self.auto_merge != AutoMerge::Authorized || has_reason;
        require(is_allowed, &["auto_merge"], "`authorized` needs a reason", "add `auto_merge_reason`");
        problems
    }
}

pub const NAME_HELP: &str = "use up to 100 letters, digits, `.`, `_` and `-`, and start with a letter or digit";

/// Names go into paths, commands and commit trailers, so they hold nothing that needs quoting.
pub fn is_name(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
}
