//! The debts that panels and audits leave on the fixes of the staging branch.
//!
//! They come from the commits and the state alone, so a cycle and the gate on its pull request agree.

use crate::{
    host::git::Commit,
    model::{
        claim::{Claim, Severity},
        ids::{ClaimId, Digest},
        report::Fix,
        score::{Debt, Dimension},
        sentinel::Level,
    },
    store::{
        config::Config,
        fixes,
        review::{Finding, FindingKind, Review},
        rules::Rules,
        state::Memory,
    },
};

/// Audits of one fix that may come to nothing before a person is asked.
const MOST_AUDITS: usize = 2;

/// A fix by an agent that is on the branch.
pub struct Work<'c> {
    pub commit: &'c Commit,
    pub fix: Fix,
    pub fingerprint: Digest,
    /// Its first seat is the fix's author.
    pub review: Review,
}

#[derive(Clone)]
pub struct Weakness {
    pub debt: Debt,
    pub cure: Cure,
    /// What a person approves to clear all the debts of this fix.
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cure {
    Audit,
    /// An attempt on this claim that changes code.
    Change(ClaimId),
    /// A sound panel on this claim.
    Panel(ClaimId),
    Person,
    /// A person, whatever the score.
    Hard,
}

/// Oldest first. The commit says whose work it is, so a lost record hides no missing audit.
pub fn works<'c>(commits: &'c [Commit], memory: &Memory) -> Vec<Work<'c>> {
    let work = |(commit, fix): (&'c Commit, Fix)| {
        let author = fix.by.strip_prefix("agent ")?.split(',').next()?.to_owned();
        let fingerprint = fixes::fingerprint(commit)?;
        let mut review = memory.reviews.get(&fingerprint).cloned().unwrap_or_default();
        review.seats.retain(|seat| *seat != author);
        review.seats.insert(0, author);
        Some(Work { commit, fix, fingerprint, review })
    };
    fixes::standing(commits).filter_map(work).collect()
}

impl Work<'_> {
    fn lacks_audit(&self, config: &Config) -> bool {
        config.audits() && self.review.audited_by.is_none() && self.review.approved_by.is_none()
    }

    pub fn awaits_audit(&self, config: &Config) -> bool {
        self.lacks_audit(config)
            && self.review.audit_faults.len() < MOST_AUDITS
            && !config.auditors_of(&self.review.seats).is_empty()
    }

    pub fn open_findings<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = &'a Finding> {
        let is_open = |finding: &&Finding| match finding.gap.as_ref().and_then(|id| rules.claims.get(id)) {
            Some(gap) => gap.is_gap(),
            None => finding.cleared_by.is_none(),
        };
        self.review.findings.iter().filter(|_| self.review.approved_by.is_none()).filter(is_open)
    }

    pub fn weaknesses(&self, rules: &Rules) -> Vec<Weakness> {
        use Dimension::*;
        let (id, review, config) = (&self.fix.claim, &self.review, &rules.config);
        if review.approved_by.is_some() {
            return Vec::new();
        }
        let severity = rules.claims.get(id).map_or(Severity::Feature, |claim: &Claim| claim.severity);
        let (digest, mut all) = (review.digest(&self.fingerprint), Vec::new());
        let debt = |dimension, severity, source: String, remedy: &str| {
            // Reports set it inside a sentence, and an agent's words may end with a full stop.
            let source = source.trim_end_matches('.').to_owned();
            Debt::new(dimension, severity, source, &format!("{remedy}, or approve {digest}.")).about(Some(id))
        };
        let mut owe = |debt, cure| all.push(Weakness { debt, cure, digest: digest.clone() });
        if self.lacks_audit(config) {
            let (why, remedy, cure) = match review.audit_faults.last() {
                _ if self.awaits_audit(config) => (None, "Let the next cycle audit it", Cure::Audit),
                Some(fault) => (Some(fault.as_str()), "Reject the fix", Cure::Person),
                None => (Some("every auditor had a part in it"), "Add an independent auditor", Cure::Person),
            };
            let why = why.or(review.audit_faults.last().map(String::as_str)).map(|why| format!(": {why}"));
            let source = format!("the fix of {id} has had no independent audit{}", why.unwrap_or_default());
            owe(debt(ConvergenceQuality, severity, source, remedy), cure);
        }
        // An auditor is shown the alerts. With none to come, they are a person's to weigh.
        for alert in review.alerts.iter().filter(|alert| alert.level > Level::Low && review.audited_by.is_none()) {
            let severity = if alert.level == Level::High { severity } else { Severity::Cosmetic };
            let cure = if self.awaits_audit(config) { Cure::Audit } else { Cure::Person };
            owe(debt(ConvergenceQuality, severity, format!("{id}: {alert}"), "Have the fix audited"), cure);
        }
        if let Some(fault) = &review.panel_fault {
            let source = format!("the panel on {id} does not count: {fault}");
            let cure = if config.can_seat_panel() { Cure::Panel(id.clone()) } else { Cure::Person };
            owe(debt(ConvergenceQuality, severity, source, "Let another panel sit"), cure);
        }
        for finding in self.open_findings(rules) {
            let dimension = if finding.kind == FindingKind::Security { Security } else { Usability };
            let target = finding.gap.as_ref().filter(|gap| rules.claims.contains_key(*gap)).unwrap_or(id);
            let remedy = if target == id { "Have an agent rework it".to_owned() } else { format!("Close {target}") };
            owe(
                debt(dimension, severity, format!("the audit of {id} made {finding}"), &remedy),
                Cure::Change(target.clone()),
            );
        }
        if let Some(question) = &review.question {
            owe(
                debt(Security, severity, format!("the auditor of {id} asks: {question}"), "Reject the fix"),
                Cure::Hard,
            );
        }
        if let Some(risk) = &review.risk {
            let source = format!("an agent proposes to accept a risk in {id}: {risk}");
            owe(debt(ResidualRisk, severity, source, "Reject the fix").halved(), Cure::Person);
        }
        all
    }
}
