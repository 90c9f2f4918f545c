//! Checks that a cycle can run, and says what to do where it cannot. It calls no agent and writes nothing to GitHub.

mod machine;
mod settings;
mod workflows;

use anyhow::Result;

use self::workflows::Workflows;
use crate::{
    agent::Preset,
    model::text::count,
    render::progress::Progress,
    store::{
        agents::{Agent, PresetName},
        config::Config,
        project::Project,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Good,
    /// It could not be checked, or it matters only for some uses.
    Doubtful,
    Bad,
}

pub struct Check {
    pub topic: &'static str,
    pub health: Health,
    pub finding: String,
    pub remedy: String,
}

/// The checks so far, and the topic that new ones get.
#[derive(Default)]
struct Checks {
    all: Vec<Check>,
    topic: &'static str,
}

impl Checks {
    fn on(&mut self, topic: &'static str) -> &mut Self {
        self.topic = topic;
        self
    }

    fn add(&mut self, health: Health, finding: impl Into<String>, remedy: impl Into<String>) {
        self.all.push(Check { topic: self.topic, health, finding: finding.into(), remedy: remedy.into() });
    }

    fn good(&mut self, finding: impl Into<String>) {
        self.add(Health::Good, finding, "");
    }

    fn doubt(&mut self, finding: impl Into<String>, remedy: impl Into<String>) {
        self.add(Health::Doubtful, finding, remedy);
    }

    fn bad(&mut self, finding: impl Into<String>, remedy: impl Into<String>) {
        self.add(Health::Bad, finding, remedy);
    }
}

pub fn run(project: &Project, progress: &Progress) -> Result<Vec<Check>> {
    let (rules, mut checks) = (project.rules()?, Checks::default());
    crate::agent::check(project.disk(), &rules)?;
    let workflows = Workflows::read(project)?;
    if machine::tools(checks.on("tools")) {
        machine::config(project, &rules, checks.on("config"))?;
        machine::suites(project, progress, checks.on("suites"))?;
    }
    machine::agents(&rules.config, &project.repo.root().join(&project.prefix), checks.on("agents"));
    workflows.check(&rules.config, checks.on("workflows"));
    settings::check(project, &rules.config, &workflows, checks.on("github"));
    cost(&rules.config, 1 + workflows.further_cycles(), checks.on("cost"));
    Ok(checks.all)
}

fn cost(config: &Config, cycles: usize, checks: &mut Checks) {
    let limits = &config.limits;
    let dollars = (limits.dollars * cycles as f64).min(limits.daily.dollars);
    let night = format!("{} of up to {} minutes", count(cycles, "cycle"), limits.minutes);
    if config.agents.is_empty() {
        return checks.good(format!("a night is {night}, and costs nothing but runner time"));
    }
    let is_priced =
        |agent: &Agent| agent.price.is_some() || agent.preset.map(Preset::of).is_some_and(Preset::reports_cost);
    let unpriced: Vec<_> =
        config.agents.iter().filter(|(_, agent)| !is_priced(agent)).map(|(name, _)| name.as_str()).collect();
    if unpriced.is_empty() {
        // Only this program can be told to stop at a sum.
        let is_capped =
            limits.lanes == 1 && config.agents.values().all(|agent| agent.preset == Some(PresetName::Claude));
        let over = if is_capped { "one model reply" } else { "the calls that are running" };
        checks.good(format!("a night is {night}, and stops at ${dollars:.2}, give or take {over}"));
    } else {
        checks.doubt(
            format!(
                "a night is {night} and {}. Its ${:.2} limit cannot count {}, unless that reports its cost",
                count(limits.claims * cycles, "gap"),
                dollars,
                unpriced.join(", ")
            ),
            "give the agent a `price`, and set a spending limit with the model's provider",
        );
    }
}
