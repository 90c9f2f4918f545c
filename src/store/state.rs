//! The state branch: all that one cycle knows of the ones before it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    STATE_BRANCH,
    branch::Branch,
    config,
    receipts::{self, Fact, Head},
};
use crate::{
    host::{
        git::{Commit, Content, Repo},
        secrets,
    },
    model::{
        approval::{Approvals, Edit},
        check::Distrust,
        decision::{self, Decision},
        ids::{ClaimId, CommitId, Digest, TreeId},
        objection::Held,
        report::{Burndown, Refusal, Spend, Ticket},
    },
};

const VERSION: u32 = 1;
const FILE: &str = "state.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub version: u32,
    pub claims: BTreeMap<ClaimId, Record>,
    /// Changes that wait for a person. Their files are in `held/<digest>/`.
    pub held: BTreeMap<Digest, HeldChange>,
    /// What each approved digest stands for.
    pub approved: BTreeMap<Digest, Vec<Edit>>,
    /// Decisions made at the command line. Those made on GitHub are recounted there.
    pub decisions: Vec<Decision>,
    /// The ids of the decisions that have had their effect.
    pub applied: BTreeSet<String>,
    /// The fingerprint of each change that was ever held, so that it can be turned down after it is staged.
    pub fingerprints: BTreeMap<Digest, Digest>,
    /// Fingerprints of changes that a person turned down.
    pub declined: BTreeSet<Digest>,
    pub drafts: super::drafts::Drafts,
    /// Commits that could not be pushed since a person had moved the staging branch, oldest first.
    pub stranded: Vec<CommitId>,
    /// Flaky tests and claims.
    pub flaky: BTreeMap<String, Quarantine>,
    /// No gate takes a short cut with these.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub distrusted: BTreeSet<Distrust>,
    /// The lanes' parcels that were last paid for, each with the claims whose attempts have been recorded from it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parcels: BTreeMap<CommitId, BTreeSet<ClaimId>>,
    /// What needed a person when the last cycle ended.
    pub tickets: Vec<Ticket>,
    pub history: Vec<Burndown>,
    pub runs: super::runs::Runs,
    pub spend: Spend,
    pub day: Option<Day>,
    /// By the fingerprint of the fix.
    pub reviews: BTreeMap<Digest, super::review::Review>,
    /// How many records there are in `audits/`.
    pub audits: usize,
    pub receipts: Head,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// A commit of the tree on which the claim was first seen RED: its trap.
    pub red: Option<CommitId>,
    pub attempts: Vec<Attempt>,
    /// How many of the attempts came before a person last said to retry.
    pub forgiven: usize,
    pub parked: Option<String>,
    /// What an agent asked, until a person decides.
    pub question: Option<Question>,
    /// The code and command with which the suite's `fix` was last tried.
    pub fix_tried: Option<Digest>,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// The claim's `smallest_fix` when it was asked. An answer changes that, wherever it is given.
    pub guidance: Option<String>,
}

/// Observations of one attempt, never conclusions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub at: String,
    pub by: String,
    pub rounds: usize,
    pub ending: Ending,
    /// Whether any of its work was staged or held.
    pub progressed: bool,
    pub observed: Vec<String>,
    /// Which skills its seats used or skipped. Briefs leave this out, since a skill may be one agent's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<String>,
    /// Each change that was refused, hashed together with the tree that it was made on.
    pub refused: Vec<Digest>,
    /// The lenses of its panel, if one sat.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub panel: Vec<String>,
    /// The expertise that a seat said was missing.
    #[serde(default)]
    pub lacking: Option<String>,
    /// Whether it worked on the debts of a claim that was closed.
    #[serde(default)]
    pub is_rework: bool,
}

/// What agents took on the last day on which any was called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Day {
    pub date: jiff::civil::Date,
    pub spend: Spend,
    pub seconds: f64,
}

impl Day {
    /// In UTC, so that all runners agree.
    pub fn today() -> jiff::civil::Date {
        jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Blocked,
    MaxRounds,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Completed => "completed",
            Self::Blocked => "blocked",
            Self::MaxRounds => "max_rounds",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldChange {
    pub claim: ClaimId,
    pub by: String,
    /// Why the agent thinks that a protected edit is right.
    pub argument: Option<String>,
    pub held: Held,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quarantine {
    /// The default branch's commit when it was last looked at.
    pub base: CommitId,
    /// On how many newer commits it has not wavered.
    pub calm: usize,
}

impl Record {
    /// Attempts that count towards parking.
    pub fn failures(&self) -> usize {
        self.attempts.iter().skip(self.forgiven).filter(|attempt| !attempt.progressed).count()
    }

    /// Parks the gap if it has had its attempts, unless it waits for an answer.
    pub fn park_if_spent(&mut self, iterations: usize, why: String) {
        if self.question.is_none() && self.failures() >= iterations {
            self.parked = Some(why);
        }
    }

    /// Each counts, staged or not: no measurement shows that a rework got anywhere.
    pub fn reworks(&self) -> usize {
        self.attempts.iter().skip(self.forgiven).filter(|attempt| attempt.is_rework).count()
    }

    /// The last attempt's work has come to nothing after all.
    pub fn take_back(&mut self, why: String) {
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.progressed = false;
            attempt.observed.push(why);
        }
    }

    /// Gives the gap a new allowance of attempts. Its journal stays.
    pub fn start_afresh(&mut self) {
        *self = Self {
            red: self.red.take(),
            forgiven: self.attempts.len(),
            attempts: std::mem::take(&mut self.attempts),
            ..Self::default()
        };
    }

    pub fn journal(&self) -> Vec<String> {
        let line = |(at, attempt): (usize, &Attempt)| {
            format!("Attempt {} by {} ended {}: {}", at + 1, attempt.by, attempt.ending, attempt.observed.join("; "))
        };
        self.attempts.iter().enumerate().map(line).collect()
    }
}

impl Memory {
    fn file(&self) -> Result<(String, Content)> {
        let mut json = serde_json::to_value(self)?;
        drop_nulls(&mut json);
        secrets::redact_json(&mut json);
        Ok((FILE.to_owned(), Content::Bytes(format!("{json:#}\n").into_bytes())))
    }

    pub fn record(&mut self, claim: &ClaimId) -> &mut Record {
        self.claims.entry(claim.clone()).or_default()
    }

    pub fn seen_red(&self) -> BTreeMap<ClaimId, CommitId> {
        self.claims.iter().filter_map(|(id, record)| Some((id.clone(), record.red.clone()?))).collect()
    }

    /// The approvals that these decisions give, with what this state knows of their digests.
    pub fn approvals(&self, decisions: &[Decision]) -> Approvals {
        let mut approvals = decision::approvals(decisions);
        self.approved.values().for_each(|edits| approvals.explain(edits));
        self.held.values().for_each(|change| approvals.explain(&change.held.edits()));
        approvals
    }
}

pub struct State<'r> {
    repo: &'r Repo,
    pub branch: Branch,
    pub memory: Memory,
    saved: Memory,
    /// The files as they will be saved.
    tree: TreeId,
    facts: Vec<Fact>,
    /// Commits that the next save keeps alive, as further parents.
    kept: BTreeMap<TreeId, CommitId>,
}

impl<'r> State<'r> {
    pub fn open(repo: &'r Repo) -> Result<Self> {
        let branch = Branch::open(repo, STATE_BRANCH)?;
        let (tree, mut memory) = match &branch.tip {
            Some(tip) => (repo.tree_of(tip)?, Self::memory_at(repo, tip)?),
            None => (repo.empty_tree()?, Memory { version: VERSION, ..Memory::default() }),
        };
        let saved = memory.clone();
        // Where `origin` has overtaken this clone, what a person decided here still stands. The next cycle applies it.
        if let Some(local) = repo.branch(STATE_BRANCH).filter(|local| Some(local) != branch.tip.as_ref()) {
            let own = Self::memory_at(repo, &local)?.decisions;
            memory.decisions.extend(own.into_iter().filter(|decision| !saved.decisions.contains(decision)));
        }
        Ok(Self { repo, branch, saved, memory, tree, facts: Vec::new(), kept: BTreeMap::new() })
    }

    pub fn memory_at(repo: &Repo, commit: &CommitId) -> Result<Memory> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged = || {
            format!(
                "{FILE} on {STATE_BRANCH} is damaged; revert the commit that changed it, or delete the branch to start afresh"
            )
        };
        let bytes = repo.read(&repo.tree_of(commit)?, FILE)?.with_context(damaged)?;
        let Versioned { version } = serde_json::from_slice(&bytes).with_context(damaged)?;
        ensure!(
            version == VERSION,
            "{STATE_BRANCH} has format {version}, and this gap-loop reads {VERSION}; upgrade gap-loop"
        );
        serde_json::from_slice(&bytes).with_context(damaged)
    }

    /// A commit after `tip` that keeps copies of these commits, without their history, for the next cycle.
    pub fn strand(repo: &Repo, tip: &CommitId, commits: &[Commit]) -> Result<CommitId> {
        let (mut memory, mut parents) = (Self::memory_at(repo, tip)?, vec![tip.clone()]);
        for commit in commits {
            let [parent] = &commit.parents[..] else { continue };
            let before = repo.commit(&repo.tree_of(parent)?, &[], "Keep the tree before a stranded commit\n")?;
            parents.push(repo.commit(&commit.tree, &[&before], &commit.message)?);
        }
        memory.stranded.extend_from_slice(&parents[1..]);
        let tree = repo.write(&repo.tree_of(tip)?, [memory.file()?])?;
        repo.commit(&tree, &Vec::from_iter(&parents), "Keep the work of a cycle that was overtaken\n")
    }

    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    pub fn is_changed(&mut self) -> bool {
        self.memory.claims.retain(|_, record| *record != Record::default());
        self.memory != self.saved || !self.facts.is_empty()
    }

    /// Adds a text file, without the secrets in it.
    pub fn put(&mut self, path: String, text: &str) -> Result<()> {
        self.tree = self.repo.write(&self.tree, [(path, Content::Bytes(secrets::redact(text).as_bytes().to_vec()))])?;
        Ok(())
    }

    /// Notes something for the receipts.
    pub fn attest(&mut self, fact: Fact) {
        self.facts.push(fact);
    }

    /// A commit of this tree that stays reachable, whatever becomes of the branch that it came from.
    pub fn keep(&mut self, tree: &TreeId) -> Result<CommitId> {
        if !self.kept.contains_key(tree) {
            self.kept.insert(tree.clone(), self.repo.commit(tree, &[], "Keep a tree on which claims were RED\n")?);
        }
        Ok(self.kept[tree].clone())
    }

    /// Keeps the files that differ between two trees, for a person to look at.
    pub fn hold(&mut self, change: HeldChange, before: &TreeId, after: &TreeId) -> Result<()> {
        let (empty, fingerprint) = (self.repo.empty_tree()?, self.repo.change(before, after)?.fingerprint());
        for (side, files) in ["before", "after"].into_iter().zip(self.repo.excerpts(before, after)?) {
            let content = if files == empty { Content::Nothing } else { Content::Folder(files) };
            self.tree = self.repo.write(&self.tree, [(format!("held/{}/{side}", change.held.digest), content)])?;
        }
        self.memory.fingerprints.insert(change.held.digest.clone(), fingerprint);
        self.memory.held.insert(change.held.digest.clone(), change);
        Ok(())
    }

    /// The changed files of a held change, before and after.
    pub fn held_files(&self, digest: &Digest) -> Result<(TreeId, TreeId)> {
        let side = |side| {
            self.repo.subtree(&self.tree, &format!("held/{digest}/{side}"))?.map_or_else(|| self.repo.empty_tree(), Ok)
        };
        Ok((side("before")?, side("after")?))
    }

    pub fn release(&mut self, digest: &Digest) -> Result<()> {
        self.memory.held.remove(digest);
        self.tree = self.repo.write(&self.tree, [(format!("held/{digest}"), Content::Nothing)])?;
        Ok(())
    }

    /// Commits the state, if it changed.
    pub fn save(&mut self, message: &str, signing: &config::Receipts) -> Result<()> {
        if !self.is_changed() {
            return Ok(());
        }
        if !self.facts.is_empty() {
            let (path, text, head) =
                receipts::append(&self.memory.receipts, &self.facts, signing.signer.as_deref(), self.repo.root())?;
            self.tree = self.repo.write(&self.tree, [(path, Content::Bytes(text.into_bytes()))])?;
            self.memory.receipts = head;
            self.facts.clear();
        }
        self.tree = self.repo.write(&self.tree, [self.memory.file()?])?;
        // A first parent is always state, so that `git log --first-parent` is its history.
        let start = match &self.branch.tip {
            None if !self.kept.is_empty() => {
                Some(self.repo.commit(&self.repo.empty_tree()?, &[], "Start the state\n")?)
            }
            tip => tip.clone(),
        };
        let parents: Vec<_> = start.iter().chain(self.kept.values()).collect();
        let commit = self.repo.commit(&self.tree, &parents, &format!("{message}\n"))?;
        self.branch.move_to(self.repo, &commit)?;
        self.kept.clear();
        self.saved = self.memory.clone();
        Ok(())
    }
}

fn drop_nulls(value: &mut serde_json::Value) {
    use serde_json::Value;
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
