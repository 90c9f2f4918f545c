//! Who sits: the rotation of a panel's viewpoints, and the choice of an auditor.

use std::fmt;

use serde::Serialize;

use super::Preset;
use crate::{
    model::role::Role,
    store::{agents::Agent, config::Config},
};

/// Ways to come at a problem. They vary the proposals, and earn no score.
const LENSES: [(&str, &str); 11] = [
    ("specialist", "Work from what the language, library or format involved really guarantees."),
    ("empiricist", "Reproduce the failure and narrow it with experiments before you change anything."),
    ("first-principles", "Set the present code aside, work out what it must do, and only then compare."),
    ("pattern-matcher", "Find where this repository has solved a like problem, and do the same."),
    ("conformist", "Find the rule, standard or documented promise at stake, and satisfy it to the letter."),
    ("maintainer", "Make the change that will still be right after the next three changes to this code."),
    ("pragmatist", "Make the most direct change that is correct."),
    ("minimalist", "Look for a fix that removes a special case instead of adding one."),
    ("user-advocate", "Start from what a caller of this code expects to see."),
    ("skeptic", "Assume that the earlier attempts blamed the wrong code. Look elsewhere."),
    ("contrarian", "Take the approach that the obvious reading rules out, and see if it holds."),
];

const RED_TEAM: (&str, &str) =
    ("red-team", "First find the input that would break the obvious fix. Then make a fix that survives it.");

/// Signs in a model's name, for each family.
const FAMILIES: [(&str, &[&str]); 8] = [
    ("anthropic", &["claude", "opus", "sonnet", "haiku"]),
    ("openai", &["gpt", "codex"]),
    ("google", &["gemini", "gemma"]),
    ("meta", &["llama"]),
    ("mistral", &["stral"]),
    ("xai", &["grok"]),
    ("deepseek", &["deepseek"]),
    ("alibaba", &["qwen"]),
];

#[derive(Clone, Debug, Serialize)]
pub struct Expert {
    pub agent: String,
    pub lens: &'static str,
    pub charge: &'static str,
    /// For a forged expert, what an earlier seat said was lacking.
    pub competence: Option<String>,
}

pub struct Roster {
    pub experts: Vec<Expert>,
    pub arbiter: String,
}

impl Roster {
    /// A panel unlike each of the `earlier` ones, given by their lenses. Nothing if there is none to be had.
    pub fn draw(config: &Config, earlier: &[&[String]], has_red_team: bool, lacking: Option<&str>) -> Option<Self> {
        let has_sat = |panel: &[String], at: usize| panel.iter().any(|lens| lens == LENSES[at].0);
        let sittings = |at| earlier.iter().filter(|panel| has_sat(panel, at)).count();
        let pairs = (0..LENSES.len()).flat_map(|a| (a + 1..LENSES.len()).map(move |b| [a, b]));
        let is_new = |pair: &[usize; 2]| !earlier.iter().any(|panel| pair.iter().all(|&at| has_sat(panel, at)));
        let pair = pairs.filter(is_new).min_by_key(|&[a, b]| sittings(a) + sittings(b))?;

        let forged = lacking.map(|competence| (("forged", "Work as an authority on this:"), Some(competence.into())));
        let usual = pair.map(|at| LENSES[at]).into_iter().chain(has_red_team.then_some(RED_TEAM));
        let seats = usual.map(|lens| (lens, None)).chain(forged);
        let agents = config.cast(Role::Expert).into_iter().cycle().skip(earlier.len());
        let expert =
            |(((lens, charge), competence), agent): (_, &str)| Expert { agent: agent.into(), lens, charge, competence };
        let experts: Vec<_> = seats.zip(agents).map(expert).collect();

        let mut arbiters = config.cast(Role::Arbiter);
        let turn = earlier.len().checked_rem(arbiters.len())?;
        arbiters.rotate_left(turn);
        let arbiter = arbiters.into_iter().min_by_key(|name| experts.iter().any(|expert| expert.agent == *name))?;
        (!experts.is_empty()).then(|| Self { experts, arbiter: arbiter.to_owned() })
    }
}

impl fmt::Display for Expert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} as {}", self.agent, self.lens)
    }
}

fn family(agent: &Agent) -> Option<String> {
    let model = agent.model.as_deref().unwrap_or_default().to_lowercase();
    let named = FAMILIES.iter().find(|(_, signs)| signs.iter().any(|sign| model.contains(sign)));
    (named.map(|(family, _)| (*family).to_owned()))
        .or_else(|| Some(agent.family.as_ref()?.to_lowercase()))
        .or_else(|| Preset::of(agent.preset?).family.clone())
}

/// The most independent auditor of work by these seats, its author first. After a `turn` that came to nothing, the next.
pub fn auditor<'a>(config: &'a Config, seats: &[String], turn: usize) -> Option<&'a str> {
    let authors = seats.first().and_then(|author| family(config.agents.get(author)?));
    let mut auditors = config.auditors_of(seats);
    auditors.sort_by_key(|&name| {
        let own = family(&config.agents[name]);
        (own.is_some() && own == authors, own.is_none(), seats.iter().any(|seat| seat == name))
    });
    auditors.get(turn.checked_rem(auditors.len())?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::source::Source;

    fn config(agents: &str) -> Config {
        let text = format!("version: 1\nsuites: {{a: {{}}}}\nagents: {agents}\n");
        Config::parse(&Source::decode("config.yaml", text.as_bytes()).unwrap()).unwrap()
    }

    #[test]
    fn no_panel_sits_twice_and_fresh_lenses_come_first() {
        let (config, mut sat) = (config("{a: {preset: claude}}"), Vec::<Vec<String>>::new());
        while let Some(roster) = Roster::draw(&config, &Vec::from_iter(sat.iter().map(Vec::as_slice)), false, None) {
            let lenses: Vec<_> = roster.experts.iter().map(|expert| expert.lens.to_owned()).collect();
            assert!(!sat.contains(&lenses) && lenses[0] != lenses[1]);
            assert!(sat.len() >= 5 || sat.concat().iter().all(|lens| !lenses.contains(lens)));
            sat.push(lenses);
        }
        assert_eq!(sat.len(), 55);
    }

    #[test]
    fn the_auditor_is_of_another_family_if_there_is_one() {
        let chosen = |agents| auditor(&config(agents), &["a".to_owned()], 0).map(str::to_owned);
        let three = "{a: {preset: claude}, b: {preset: opencode, model: anthropic/claude-x}, c: {preset: codex}}";
        assert_eq!(chosen(three).unwrap(), "c");
        assert_eq!(chosen("{a: {preset: claude}, b: {preset: claude}}").unwrap(), "b");
        assert_eq!(chosen("{a: {preset: claude}}").unwrap(), "a");
        assert_eq!(chosen("{a: {command: x}, b: {command: x, roles: auditor}}"), None);
    }
}
