//! What an agent is told. Text from the repository is fenced as data.

use anyhow::Result;
use minijinja::{Environment, Value, context};

use crate::{
    host::secrets,
    model::{claim::Claim, matrix::Matrix, objection::Objection, reading::Outcome, text::clip},
    store::rules::Rules,
};

/// What a sculptor may say.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Word {
    /// You give up, and this is what would let you go on.
    pub blocked: Option<String>,
    /// What only a maintainer can decide.
    pub question: Option<String>,
    /// Why your edit of a protected file is right.
    pub argument: Option<String>,
}

pub struct Brief<'a> {
    pub claim: &'a Claim,
    pub rules: &'a Rules,
    /// The latest measurements of the tree that the agent works in.
    pub matrix: &'a Matrix,
    pub quality: Option<&'a str>,
    pub journal: &'a [String],
    pub round: usize,
    /// What the gate had against the last round.
    pub objections: &'a [Objection],
}

impl Brief<'_> {
    pub fn render(&self) -> Result<String> {
        let (claim, suite) = (self.claim, self.rules.suite_of(self.claim));
        let check = match self.rules.script_path(claim) {
            Some(path) => format!("GAP_LOOP_CLAIM={} bash {}", claim.id, self.rules.local(&path)),
            None => format!("export GAP_LOOP_REPORT=\"$TMPDIR/report\"\n{}", suite.run.as_deref().unwrap_or_default()),
        };
        let objections = self.objections.iter().take(30).map(|objection| {
            let place = objection.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
            format!(
                "[{}] {}{place}\n{}\n{}",
                objection.rule,
                objection.message,
                objection.rule.remedy(),
                clip(&objection.output, 2000)
            )
        });
        let mut templates = Environment::new();
        templates.add_filter("data", fenced);
        let values = context! {
            id => claim.id.as_str(),
            title => claim.title.as_str(),
            guidance => Value::from(claim.smallest_fix.clone()),
            failures => self.failures().join("\n"),
            check => check,
            workdir => Value::from(suite.workdir.clone()),
            quality => Value::from(self.quality.map(str::to_owned)),
            journal => self.journal.join("\n"),
            round => self.round,
            rounds => self.rules.config.limits.rounds,
            objections => objections.collect::<Vec<_>>().join("\n"),
        };
        Ok(secrets::redact(&templates.render_str(include_str!("briefs/sculptor.md"), values)?).into_owned() + "\n")
    }

    /// Every failing test or finding by name, and what the first few printed.
    fn failures(&self) -> Vec<String> {
        if let Some(probe) = self.matrix.probes.get(&self.claim.id) {
            return vec![format!("The probe is {}.\n{}", probe.run.verdict, probe.run.output)];
        }
        let Some(run) = self.matrix.measured(&self.claim.suite) else { return Vec::new() };
        let failing = run.cases_of(self.claim).into_iter().filter(|case| case.outcome == Outcome::Failed);
        let tests = failing.enumerate().map(|(at, case)| {
            format!("FAILED {}\n{}\n", case.id, clip(&case.message, if at < 10 { 3000 } else { 200 }))
        });
        let findings = run
            .findings_of(self.claim)
            .into_iter()
            .map(|finding| format!("{}: {} {}", finding.place, finding.rule, finding.message));
        tests.chain(findings).collect()
    }
}

/// A fence longer than any in the text, so that the text cannot close it.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}data\n{}\n{fence}", text.trim_end())
}
