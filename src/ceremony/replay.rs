//! `replay`: shows that a claim was RED before its fix and is GREEN after, by measuring both again.

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::{
    gate::summary,
    model::{
        claim::Status,
        ids::{CommitId, TreeId},
        objection::Objection,
        report::Report,
        rule::Rule,
        verdict::{GateResult, Verdict},
    },
    probe::{Bench, Known, Selection, Subject},
    render::progress::Progress,
    store::{STAGING_BRANCH, branch::Branch, fixes, problem::Problem, project::Project, rules::Rules, state::State},
};

pub fn run(project: &Project, id: &str, progress: &Progress) -> Result<Report> {
    let repo = &project.repo;
    let memory = State::open(repo)?.memory;
    let Fixed { after, mut before } = find(project, id)?;
    let claim = after.rules.find(id)?;
    before.extend(memory.claims.get(id).and_then(|record| record.red.clone()));

    let bench = Bench::open(project, "head", progress)?;
    let matrix = bench.measure(&after, &Selection::of([claim]))?;
    let mut earlier: Option<Known> = None;
    // A shallow clone lacks some of them.
    for (commit, tree) in before.iter().filter_map(|commit| Some((commit, repo.tree_of(commit).ok()?))) {
        if earlier.as_ref().is_none_or(|known| known.matrix.verdict(claim) != Some(Verdict::Red)) {
            let matrix = bench.measure_earlier(&after, &tree, &[claim])?;
            earlier = Some(Known {
                subject: Subject { tree, near: Some(commit.clone()), rules: after.rules.clone() },
                matrix,
            });
        }
    }
    let earlier = earlier.ok_or_else(|| {
        Problem::new(format!("no commit from before the fix of {id} is here"))
            .help("fetch more history, with `git fetch --unshallow`")
    })?;

    let mut report = Report {
        base: earlier.subject.near.clone(),
        head: after.near.clone(),
        sandbox: bench.confinement(),
        ..Report::default()
    };
    let (old, new) =
        earlier.matrix.standing(claim).zip(matrix.standing(claim)).context("the claim was not measured")?;
    for (side, commit, standing) in [("before", &report.base, &old), ("after", &report.head, &new)] {
        let line = format!(
            "{side:6} {}  {:6} {}",
            commit.as_ref().map_or("", CommitId::short),
            standing.verdict,
            standing.detail
        );
        report.better.push(line.trim_end().to_owned());
    }
    let is_proven = old.verdict == Verdict::Red
        && (new.verdict == Verdict::Green
            || (claim.is_gap() && crate::gate::proof::progress(claim, &earlier.matrix, &matrix).is_some()));
    if is_proven {
        report.result = GateResult::Pass;
    } else {
        let message = format!("{id} is {} before its fix and {} after it", old.verdict, new.verdict);
        report.worse.push(Objection::new(Rule::UnprovenClose, message).about(&claim.id));
    }
    report.claims =
        summary::claim_rows(&after.rules, &matrix, &memory).into_iter().filter(|row| row.id == claim.id).collect();
    Ok(report)
}

struct Fixed {
    after: Subject,
    /// Commits at which it should be RED, nearest first.
    before: Vec<CommitId>,
}

/// Looks in the checkout's history, then on the staging branch.
fn find(project: &Project, id: &str) -> Result<Fixed> {
    let repo = &project.repo;
    let (head, staging) = (repo.resolve("HEAD"), Branch::open(repo, STAGING_BRANCH)?.tip);
    let rules_of = |tree: &TreeId| project.rules_at(tree).ok().flatten();
    let subject = |commit: &CommitId| -> Option<Subject> {
        let tree = repo.tree_of(commit).ok()?;
        Some(Subject { rules: Arc::new(rules_of(&tree)?), tree, near: Some(commit.clone()) })
    };
    let status = |rules: &Rules| rules.claims.get(id).map(|claim| claim.status);
    for tip in head.iter().chain(&staging) {
        let Some(mut after) = subject(tip).filter(|tip| status(&tip.rules) == Some(Status::Closed)) else { continue };
        let ledger = after.rules.ledgers[&after.rules.claims[id].suite].source.path.clone();
        let mut before = Vec::new();
        for earlier in repo.commits_touching(tip, &ledger)?.iter().map_while(subject) {
            match status(&earlier.rules) {
                Some(Status::Closed) if before.is_empty() => after = earlier,
                Some(Status::Open) => before = earlier.near.into_iter().collect(),
                _ => break,
            }
        }
        let parent = after
            .near
            .as_ref()
            .map(|commit| repo.find_commit(commit))
            .transpose()?
            .and_then(|commit| commit.parents.into_iter().next());
        return Ok(Fixed { after, before: parent.into_iter().chain(before).collect() });
    }
    // A fix that is only progress leaves its claim open.
    let base = project.base_branch(None).ok().map(|(_, base)| base);
    let staged =
        base.zip(staging).map(|(base, tip)| repo.commits_between(&base, &tip)).transpose()?.unwrap_or_default();
    if let Some((commit, _)) = fixes::standing(&staged).filter(|(_, fix)| fix.claim.as_str() == id).last()
        && let Some(after) = subject(&commit.id)
    {
        return Ok(Fixed { after, before: commit.parents.clone() });
    }
    project.rules()?.find(id)?;
    Err(Problem::new(format!("{id} has no fix to replay, in this history or on {STAGING_BRANCH}"))
        .help("fetch the branch, or commit the fix")
        .into())
}
