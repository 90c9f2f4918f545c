//! Agents: who they are, what they are told, and the calls that run them.
//!
//! To call one: prepare a [`Site`](crate::probe::site::Site), [`Seat::take`] it, and [`Seat::call`].

mod answer;
pub mod brief;
pub mod drafting;
mod events;
pub mod install;
pub mod opinion;
mod preset;
pub mod roster;
pub mod ruling;
mod seat;
pub mod skills;
mod trouble;
pub mod word;

pub use self::{
    answer::Answer,
    preset::Preset,
    seat::{Reply, Request, Seat},
    trouble::{Cause, Outage, Trouble},
};
use crate::store::{agents::Panel, problem::Problem, rules::Rules, source::Files};

/// Names, before any work, a brief that is no template or a panel that cannot be seated.
pub fn check(files: Files, rules: &Rules) -> anyhow::Result<()> {
    let config = &rules.config;
    if config.panel == Panel::Always && !config.agents.is_empty() && !config.can_seat_panel() {
        let problem = Problem::new("`panel` is `always`, but a panel needs an `expert` and an `arbiter`");
        return Err(problem.help("add a preset, or give a command agent these `roles`").into());
    }
    brief::Briefs::load(files, rules).map(drop)
}
