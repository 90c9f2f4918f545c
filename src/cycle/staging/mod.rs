//! The staging branch, the default branch that it grows from, and what is known of both.

mod catch_up;
mod mend;
mod rebase;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, Result};

pub use self::catch_up::{catch_up, take_up_stranded};
use crate::{
    gate::{Author, Gate, Judgement},
    host::git::Repo,
    model::{
        approval::Approvals,
        ids::{ClaimId, CommitId, Digest, TreeId},
        verdict::Verdict,
    },
    probe::{Bench, Known, Subject},
    store::{amend::Writes, branch::Branch, receipts::Fact, rules::Rules, source::Files, state::State},
};

pub struct Staging<'a> {
    pub judge: Judge<'a>,
    pub branch: Branch,
    pub base_branch: String,
    pub base: Known,
    /// The same as the base while nothing is staged. Its config is always the base's.
    pub tip: Known,
    /// Why nothing can be staged until a person acts.
    pub conflict: Option<String>,
    /// A note on each fix that this cycle took off the branch, since it no longer passes.
    pub dropped: Vec<String>,
}

/// The gate as the loop uses it.
#[derive(Clone)]
pub struct Judge<'a> {
    pub bench: &'a Bench<'a>,
    pub approvals: Approvals,
    pub seen_red: BTreeMap<ClaimId, CommitId>,
}

impl<'a> Judge<'a> {
    pub fn repo(&self) -> &'a Repo {
        &self.bench.project.repo
    }

    pub fn gate(&self) -> Gate<'_> {
        Gate { base_bench: self.bench, head_bench: self.bench, approvals: &self.approvals, seen_red: &self.seen_red }
    }

    /// Judges a tree that was made from `tip`, by the rules of `tip`.
    pub fn candidate(&self, tip: &mut Known, tree: TreeId, author: Author) -> Result<Judgement> {
        let head = tip.subject.with_tree(tree);
        self.gate().judge(tip, head, author, None)
    }

    /// Judges against `tip` the change between two other trees. `Err` says why it cannot go there.
    pub fn transplant(
        &self,
        tip: &mut Known,
        [before, after]: [&TreeId; 2],
        author: Author,
        declined: &BTreeSet<Digest>,
    ) -> Result<Result<Judgement, &'static str>> {
        let (repo, onto) = (self.repo(), &tip.subject.tree);
        let Ok(tree) = repo.merge(before, onto, after)? else { return Ok(Err("no longer applies")) };
        if declined.contains(&repo.change(onto, &tree)?.fingerprint()) {
            return Ok(Err("was turned down before"));
        }
        self.candidate(tip, tree, author).map(Ok)
    }

    /// A commit under its own config.
    pub fn subject(&self, commit: &CommitId) -> Result<Option<Subject>> {
        let tree = self.repo().tree_of(commit)?;
        Ok(self.bench.project.rules_at(&tree)?.map(|rules| Subject {
            tree,
            near: Some(commit.clone()),
            rules: Arc::new(rules),
        }))
    }
}

impl Staging<'_> {
    pub fn base_commit(&self) -> Result<&CommitId> {
        self.base.subject.near.as_ref().context("the base has no commit")
    }

    pub fn tip_commit(&self) -> Result<&CommitId> {
        self.tip.subject.near.as_ref().context("the staging branch has no commit")
    }

    /// A commit's ledgers under the default branch's config.
    pub fn subject(&self, commit: &CommitId) -> Result<Subject> {
        let (repo, base) = (self.judge.repo(), self.base.rules());
        let tree = repo.tree_of(commit)?;
        let rules = Rules::load_with(Files::Tree(repo, &tree), &base.prefix, base.config.clone())?;
        Ok(Subject { tree, near: Some(commit.clone()), rules: Arc::new(rules) })
    }

    /// Adds a commit of this measured tree with these changes to its ledgers, which alter no verdict.
    pub fn commit(&mut self, measured: Known, books: Writes, message: &str) -> Result<()> {
        let repo = self.judge.repo();
        let tree = books.onto_tree(repo, &measured.subject.tree)?;
        let commit = repo.commit(&tree, &[self.tip_commit()?], message)?;
        let subject = self.subject(&commit)?;
        self.branch.move_to(repo, &commit)?;
        self.tip = Known { subject, matrix: measured.matrix };
        Ok(())
    }

    /// The branch against the default branch, from the matrices at hand.
    pub fn standing(&mut self) -> Result<Judgement> {
        self.judge.gate().judge(&mut self.base, self.tip.subject.clone(), Author::Loop, Some(&self.tip.matrix))
    }
}

/// Keeps the tree on which each gap is first seen RED, and forgets what no longer waits for anyone.
pub fn note_red(staging: &mut Staging, state: &mut State) -> Result<()> {
    let Known { subject, matrix } = &staging.tip;
    for claim in subject.rules.claims.values().filter(|claim| claim.is_gap()) {
        if let Some(standing) = matrix.standing(claim).filter(|standing| standing.verdict == Verdict::Red)
            && state.memory.record(&claim.id).red.is_none()
        {
            state.memory.record(&claim.id).red = Some(state.keep(&subject.tree)?);
            state.attest(Fact::Verdict {
                claim: claim.id.clone(),
                tree: subject.tree.clone(),
                verdict: Verdict::Red,
                detail: standing.detail,
            });
        }
        state.memory.record(&claim.id).question.take_if(|question| question.guidance != claim.smallest_fix);
    }
    staging.judge.seen_red = state.memory.seen_red();
    Ok(())
}
