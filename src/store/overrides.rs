//! Settings that a flag or an action's input lays over the config, for one run.

use std::num::NonZeroUsize;

use clap::Parser;

use super::{
    agents::Panel,
    config::{AutoMerge, Config},
    problem::Problem,
};
use crate::model::score::Band;

#[derive(Clone, Debug, Default, Parser)]
pub struct Overrides {
    /// Free text for every brief, after the config's `instructions`
    pub instructions: Option<String>,
    /// Attempts on a gap before it is parked
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<NonZeroUsize>,
    /// Rounds in an attempt
    #[arg(long, value_name = "N")]
    pub max_rounds: Option<NonZeroUsize>,
    /// How many Socratic questions an audit answers
    #[arg(long, value_name = "N")]
    pub socratic_depth: Option<usize>,
    /// When a gap goes to a panel
    #[arg(long, value_name = "WHEN", ignore_case = true)]
    pub panel: Option<Panel>,
    #[command(flatten)]
    pub merging: Merging,
}

// Those that publishing reads too. Clap would take a doc comment for the command's own.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Merging {
    /// The score that STOP-DONE and auto-merge need: from 0 to 1, or a band (justify, act, substitute)
    #[arg(long, value_name = "SCORE", value_parser = Band::threshold)]
    pub autonomy_threshold: Option<f64>,
    /// Whether publishing may turn on GitHub's auto-merge
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub auto_merge: Option<AutoMerge>,
    /// Why the loop may merge by itself
    #[arg(long, value_name = "TEXT", required_if_eq("auto_merge", "authorized"), value_parser = reason)]
    pub auto_merge_reason: Option<String>,
}

fn reason(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("say why, in words")
}

impl Overrides {
    /// The action's inputs have the names of the flags.
    pub fn from_inputs(input: impl Fn(&str) -> Option<String>) -> Result<Self, Problem> {
        let command = <Self as clap::CommandFactory>::command();
        let flags = command.get_arguments().filter_map(clap::Arg::get_long);
        let flags = flags.filter_map(|name| Some(format!("--{name}={}", input(name)?)));
        let parsed = Self::try_parse_from([String::new()].into_iter().chain(flags)).map_err(|error| {
            let said = error.to_string();
            let said = said.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").replace("--", "");
            Problem::new(format!("the action's inputs are not usable: {}", crate::model::text::one_line(&said)))
        })?;
        Ok(Self { instructions: input("instructions"), ..parsed })
    }

    pub fn apply(&self, config: &mut Config) {
        let said = [config.instructions.take(), self.instructions.clone()];
        config.instructions = said.into_iter().flatten().reduce(|first, second| format!("{first}\n\n{second}"));
        config.threshold = self.merging.autonomy_threshold.unwrap_or(config.threshold);
        config.limits.iterations = self.max_iterations.map_or(config.limits.iterations, usize::from);
        config.limits.rounds = self.max_rounds.map_or(config.limits.rounds, usize::from);
        config.audit.socratic_depth = self.socratic_depth.unwrap_or(config.audit.socratic_depth);
        config.panel = self.panel.unwrap_or(config.panel);
        config.auto_merge = self.merging.auto_merge.unwrap_or(config.auto_merge);
        config.auto_merge_reason = self.merging.auto_merge_reason.clone().or(config.auto_merge_reason.take());
    }
}
