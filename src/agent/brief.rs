//! What an agent is told: templates that a repository may override. Its own text is fenced as data.

use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior, Value, value::Serde};
use serde::Serialize;

use crate::{
    host::secrets,
    model::{claim::Claim, matrix::Matrix, objection::Objection, reading::Outcome, text::clip},
    store::{problem::Problem, rules::Rules, source::Files},
};

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("briefs/", $name)))),*] };
}

const BUILT_IN: &[(&str, &str)] = &built_in![
    "sculptor.md",
    "expert.md",
    "arbiter.md",
    "auditor.md",
    "prober.md",
    "analyst.md",
    "gap.md",
    "gate.md",
    "house.md"
];

pub struct Briefs(Environment<'static>);

/// All that the briefs about one gap share.
#[derive(Clone, Default, Serialize)]
pub struct Gap {
    pub id: String,
    pub title: String,
    pub guidance: Option<String>,
    pub failures: String,
    pub check: String,
    pub workdir: Option<String>,
    pub journal: String,
    /// The debts that this attempt is to clear.
    pub aim: Option<Aim>,
    /// The change that closed the claim, when it is being reworked.
    pub staged: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Aim {
    pub dimension: String,
    pub debts: String,
    /// A sound panel alone clears some debts.
    pub needs_change: bool,
}

impl Briefs {
    /// `.gap-loop/briefs/NAME` takes the place of a template, which it can still include as `builtin/NAME`.
    pub fn load(files: Files, rules: &Rules) -> Result<Self> {
        let mut jinja = Environment::new();
        jinja.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        jinja.add_filter("data", fenced);
        let quality = files.read(&format!("{}/quality.md", rules.home()))?;
        jinja.add_global("quality", Value::from(quality.map(|source| source.text.trim().to_owned())));
        jinja.add_global("instructions", Value::from(rules.config.instructions.clone()));
        for &(name, text) in BUILT_IN {
            jinja.add_template(name, text)?;
            jinja.add_template_owned(format!("builtin/{name}"), text)?;
        }
        let folder = format!("{}/briefs", rules.home());
        for path in files.list(&folder)?.into_iter().filter(|path| path.ends_with(".md")) {
            let Some(source) = files.read(&path)? else { continue };
            let name = path[folder.len() + 1..].to_owned();
            if !name.starts_with('_') && BUILT_IN.iter().all(|(known, _)| *known != name) {
                let problem = Problem::new(format!("there is no brief `{name}` to override")).in_file(&path);
                return Err(problem.suggest(&name, BUILT_IN.iter().map(|(known, _)| *known)).into());
            }
            jinja.add_template_owned(name, source.text.clone()).map_err(|error| {
                source.problem(error.line().unwrap_or(1), 0, error.detail().unwrap_or("this is not a valid template"))
            })?;
        }
        Ok(Self(jinja))
    }

    pub fn render(&self, name: &str, values: &impl Serialize) -> Result<String> {
        let text = self.0.get_template(name)?.render(Value::from(Serde(values)));
        let text = text.map_err(|error| Problem::new(format!("the brief {name} cannot be rendered: {error:#}")))?;
        Ok(format!("{}\n", secrets::redact(text.trim_end())))
    }
}

impl Gap {
    /// `matrix` measures the tree that the agent works in.
    pub fn new(claim: &Claim, rules: &Rules, matrix: &Matrix) -> Self {
        let suite = rules.suite_of(claim);
        let check = match rules.script_path(claim) {
            Some(path) => {
                let up = "../".repeat(rules.workdir(suite).split_terminator('/').count());
                let path = if suite.workdir.is_some() { format!("{up}{path}") } else { rules.local(&path).to_owned() };
                format!("GAP_LOOP_CLAIM={} bash {path}", claim.id)
            }
            None => format!("export GAP_LOOP_REPORT=\"$TMPDIR/report\"\n{}", suite.run.as_deref().unwrap_or_default()),
        };
        Self {
            id: claim.id.to_string(),
            title: claim.title.clone(),
            guidance: claim.smallest_fix.clone(),
            failures: failures(claim, matrix).join("\n"),
            check,
            workdir: suite.workdir.clone(),
            ..Self::default()
        }
    }
}

/// Every failing test or finding by name, and what the first few printed.
fn failures(claim: &Claim, matrix: &Matrix) -> Vec<String> {
    if let Some(probe) = matrix.probes.get(&claim.id) {
        return vec![format!("The probe is {}.\n{}", probe.run.verdict, probe.run.output)];
    }
    let Some(run) = matrix.measured(&claim.suite) else { return Vec::new() };
    let failing = run.cases_of(claim).into_iter().filter(|case| case.outcome == Outcome::Failed);
    let tests = failing
        .enumerate()
        .map(|(at, case)| format!("FAILED {}\n{}\n", case.id, clip(&case.message, if at < 10 { 3000 } else { 200 })));
    let findings = run
        .findings_of(claim)
        .into_iter()
        .map(|finding| format!("{}: {} {}", finding.place, finding.rule, finding.message));
    tests.chain(findings).collect()
}

/// What the gate had against a change, with each remedy.
pub fn objections(objections: &[Objection]) -> String {
    let told = |objection: &Objection| {
        let place = objection.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        let (rule, output) = (objection.rule, clip(&objection.output, 2000));
        format!("[{rule}] {}{place}\n{}\n{output}", objection.message, rule.remedy())
    };
    objections.iter().take(30).map(told).collect::<Vec<_>>().join("\n")
}

/// A fence longer than any in the text, so that the text cannot close it.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}data\n{}\n{fence}", text.trim_end())
}
