//! The register of drafts: requirements that no claim covers yet, and what each waits for.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{
    STAGING_BRANCH,
    branch::Branch,
    ledger::Entry,
    project::Project,
    rules::Rules,
    source::Files,
    state::{HeldChange, Memory},
};
use crate::model::{
    approval::Edit,
    claim::{Class, Status},
    ids::{ClaimId, Digest},
    rule::Rule,
    spec::{DraftRow, DraftWait, Requirement, Spec},
};

/// Where drafts go, unless another suite is named.
pub const SUITE: &str = "spec";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub suite: String,
    pub entry: Entry,
}

pub type Register = Vec<(Draft, DraftWait)>;

/// What the state keeps of drafts, since a cycle writes no drafts file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Drafts {
    /// Those that cycles took from their sources, and the parts of gaps that were split.
    pub taken: Vec<Draft>,
    /// What people ruled, oldest first. An answer has the status `open`.
    pub rulings: BTreeMap<ClaimId, Vec<(Status, String)>>,
    /// The gaps that an analyst has been asked to split.
    pub analysed: BTreeSet<ClaimId>,
}

impl Drafts {
    /// The parts of split gaps that are not claims yet, each after its gap's id.
    pub fn coming_parts<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_wanted =
            |id: &str| self.rulings.get(id).and_then(|all| all.last()).is_none_or(|last| last.0 == Status::Open);
        let entries = self.taken.iter().map(|draft| &draft.entry);
        let coming = entries.filter(move |part| !rules.claims.contains_key(part.id.as_str()) && is_wanted(&part.id));
        coming.flat_map(|part| part.covers_claim.iter().map(|gap| (gap.as_str(), part.id.as_str())))
    }
}

impl Entry {
    pub fn drafted(spec: &str, requirement: &Requirement) -> Self {
        Self {
            id: requirement.id.to_string(),
            title: requirement.text.clone(),
            severity: Some(requirement.severity),
            class: requirement.is_security.then_some(Class::SecurityTradeoff),
            source: Some(format!("{spec}:{}", requirement.at)),
            question: requirement.question.clone(),
            evidence: requirement.context.iter().cloned().collect(),
            ..Self::default()
        }
    }

    /// The name of the spec that it comes from.
    pub fn origin(&self) -> Option<&str> {
        Some(self.source.as_ref()?.rsplit_once(':')?.0)
    }

    /// Whether a person has put the draft off, or turned it down.
    pub fn is_set_aside(&self) -> bool {
        matches!(self.status, Some(Status::Deferred | Status::Accepted | Status::Retired))
    }

    /// Answers add up, since each may be to another question.
    pub fn rule(&mut self, status: Status, words: &str) {
        if status != Status::Open {
            (self.status, self.reason) = (Some(status), Some(words.to_owned()));
            return;
        }
        (self.status, self.reason, self.question) = (None, None, None);
        let answer = format!("DECIDED: {words}");
        self.smallest_fix = Some(match self.smallest_fix.take() {
            Some(earlier) if earlier.ends_with(&answer) => earlier,
            Some(earlier) => format!("{earlier} {answer}"),
            None => answer,
        });
    }
}

impl Draft {
    pub fn id(&self) -> ClaimId {
        ClaimId::new(&self.entry.id)
    }

    /// What its probe is written for. Once that changes, the probe is written again.
    pub fn purpose(&self) -> Edit {
        let Entry { id, title, smallest_fix, .. } = &self.entry;
        let terms = Digest::of([&self.suite, title, smallest_fix.as_ref().unwrap_or(&String::new())]);
        Edit { subject: format!("draft {id}"), before: String::new(), after: terms.to_string() }
    }
}

impl HeldChange {
    /// Whether it holds new probes, with a reason for each, and no fix.
    pub fn is_batch(&self) -> bool {
        self.held.reasons.iter().any(|reason| reason.rule == Rule::NewProbe)
    }
}

impl Rules {
    /// The drafts in all the suites' files.
    pub fn all_drafts(&self, files: Files) -> Result<Vec<Draft>> {
        let mut all = Vec::new();
        for suite in self.config.suites.keys() {
            all.extend(
                self.drafts(files, suite)?.entries.into_iter().map(|entry| Draft { suite: suite.clone(), entry }),
            );
        }
        Ok(all)
    }
}

/// A draft for each distinct requirement that is neither the id nor the title of a claim.
pub fn unclaimed<'a>(rules: &Rules, specs: impl IntoIterator<Item = &'a Spec>) -> IndexMap<ClaimId, Entry> {
    let mut drafts = IndexMap::new();
    for spec in specs {
        for one in spec.requirements.iter().filter(|one| !rules.claims.contains_key(&one.id)) {
            drafts.entry(one.id.clone()).or_insert_with(|| Entry::drafted(&spec.name, one));
        }
    }
    if !drafts.is_empty() {
        let titles: HashSet<_> = rules.claims.values().map(|claim| Requirement::id_of(&claim.title)).collect();
        drafts.retain(|id, _| !titles.contains(id));
    }
    drafts
}

pub fn register(rules: &Rules, files: Files, memory: &Memory) -> Result<Register> {
    Ok(assess(rules.all_drafts(files)?, rules, memory))
}

/// The register of the working tree, without the drafts that the staging branch has made claims of.
pub fn on_record(project: &Project, rules: &Rules, memory: &Memory) -> Result<Register> {
    let mut register = register(rules, project.disk(), memory)?;
    take_staged(project, rules, &mut register)?;
    Ok(register)
}

/// Takes those drafts out of the register.
pub fn take_staged(project: &Project, rules: &Rules, register: &mut Register) -> Result<()> {
    let repo = &project.repo;
    let Some(tip) = Branch::open(repo, STAGING_BRANCH)?.tip.filter(|_| !register.is_empty()) else { return Ok(()) };
    // A staging branch that cannot be read is the next cycle's to report.
    if let Ok(staged) = Rules::load_with(Files::Tree(repo, &repo.tree_of(&tip)?), &rules.prefix, rules.config.clone()) {
        register.retain(|(draft, _)| !staged.claims.contains_key(&draft.id()));
    }
    Ok(())
}

/// These drafts, and then those that only the state knows, each once and as people have ruled on it.
pub fn assess(mut drafts: Vec<Draft>, rules: &Rules, memory: &Memory) -> Register {
    drafts.extend(memory.drafts.taken.iter().filter(|it| rules.config.suites.contains_key(&it.suite)).cloned());
    let mut seen = HashSet::new();
    drafts.retain(|draft| !rules.claims.contains_key(&draft.id()) && seen.insert(draft.id()));
    for Draft { entry, .. } in drafts.iter_mut().filter(|draft| !draft.entry.is_set_aside()) {
        let rulings = memory.drafts.rulings.get(entry.id.as_str());
        rulings.into_iter().flatten().for_each(|(status, words)| entry.rule(*status, words));
    }
    let unclear = drafts.iter().map(|it| &it.entry).filter(|entry| entry.question.is_some() && !entry.is_set_aside());
    let unadmitted: HashSet<_> = unclear.filter_map(|entry| entry.origin().map(str::to_owned)).collect();
    let held: BTreeSet<_> = memory.held.values().filter(|it| it.is_batch()).flat_map(|it| it.held.edits()).collect();
    let with_wait = |mut draft: Draft| {
        let record = memory.claims.get(&draft.id());
        let asked =
            record.and_then(|it| it.question.as_ref()).filter(|asked| asked.guidance == draft.entry.smallest_fix);
        draft.entry.question = draft.entry.question.or(asked.map(|asked| asked.text.clone()));
        let entry = &draft.entry;
        let waits = [
            (entry.is_set_aside(), DraftWait::Nothing),
            (!entry.needs_authoring(), DraftWait::Baseline),
            (entry.question.is_some(), DraftWait::Answer),
            (held.contains(&draft.purpose()), DraftWait::Approval),
            (record.is_some_and(|record| record.parked.is_some()), DraftWait::Unparking),
            (entry.origin().is_some_and(|origin| unadmitted.contains(origin)), DraftWait::Admission),
        ];
        (draft, waits.into_iter().find(|(applies, _)| *applies).map_or(DraftWait::Probe, |(_, wait)| wait))
    };
    drafts.into_iter().map(with_wait).collect()
}

pub fn rows(register: &Register) -> Vec<DraftRow> {
    let row = |(draft, wait): &(Draft, DraftWait)| {
        let Entry { title, source, question, .. } = draft.entry.clone();
        let question = question.filter(|_| *wait == DraftWait::Answer);
        DraftRow { id: draft.id(), title, source, waits_for: *wait, question }
    };
    register.iter().map(row).collect()
}
