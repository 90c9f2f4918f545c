//! What the state knows of each fix by an agent: who had a part in it, and what its audit found.

use serde::{Deserialize, Serialize};

use super::rules::Rules;
use crate::model::{
    claim::Claim,
    ids::{ClaimId, Digest},
    sentinel::Alert,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    /// The agents that sat in its attempt.
    pub seats: Vec<String>,
    /// Why the panel that made it does not count.
    pub panel_fault: Option<String>,
    pub alerts: Vec<Alert>,
    /// A defect that an agent asks people to accept.
    pub risk: Option<String>,
    pub audited_by: Option<String>,
    /// Why each earlier audit did not count.
    pub audit_faults: Vec<String>,
    pub findings: Vec<Finding>,
    /// What the auditor says that only a person can settle.
    pub question: Option<String>,
    /// The person who approved it, debts and all.
    pub approved_by: Option<String>,
}

/// A defect that an auditor reported, at a line that is really there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub claim: ClaimId,
    pub kind: FindingKind,
    pub path: String,
    pub line: usize,
    pub problem: String,
    /// The claim that its failing reproducer became. Only that claim's closing clears it.
    pub gap: Option<ClaimId>,
    /// The auditor that saw it gone after a later change.
    pub cleared_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FindingKind {
    #[serde(alias = "behavior")]
    Behaviour,
    Docs,
    Complexity,
    Security,
}

impl Review {
    /// What a person approves. It changes with each new finding, so an approval covers only what was shown.
    pub fn digest(&self, fingerprint: &Digest) -> Digest {
        let findings = self.findings.iter().map(|finding| finding.id.as_str());
        Digest::of(["review", fingerprint.as_str()].into_iter().chain(findings).chain(self.question.as_deref()))
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "finding {} at {}:{}: {}", self.id, self.path, self.line, self.problem)
    }
}

/// Where a finding's reproducer goes, from its suite's folder.
pub fn reproducer_path(finding: &str) -> String {
    format!("probes/audit-{finding}.sh")
}

impl Rules {
    pub fn has_reproducer(&self, claim: &Claim) -> bool {
        claim.script().is_some_and(|script| script.contains("audit-"))
            && self.script_path(claim).is_some_and(|path| self.is_reproducer(&path))
    }

    /// Whether the path is one that [`reproducer_path`] gives.
    pub fn is_reproducer(&self, path: &str) -> bool {
        let id = path.strip_suffix(".sh").and_then(|stem| stem.rsplit('-').next()).unwrap_or_default();
        let is_in = |suite: &String| path == format!("{}/{}", self.suite_dir(suite), reproducer_path(id));
        !id.is_empty() && id.bytes().all(|b| b.is_ascii_hexdigit()) && self.config.suites.keys().any(is_in)
    }
}

impl super::state::Memory {
    /// If the digest is that of a fix's debts, clears them for its `approver`, or with none turns the fix down.
    pub fn rule_on_debts(&mut self, digest: &Digest, approver: Option<&String>) {
        for (fingerprint, review) in self.reviews.iter_mut().filter(|(own, review)| review.digest(own) == *digest) {
            review.approved_by = approver.cloned();
            self.declined.extend(approver.is_none().then(|| fingerprint.clone()));
        }
    }
}
