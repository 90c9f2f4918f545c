//! The gate on the working tree, as the command line and the action run it.

use std::sync::Arc;

use anyhow::Result;

use super::{Author, Gate, summary};
use crate::{
    host::git::Content,
    model::{decision::Decision, ids::CommitId, report::Report},
    probe::{Bench, Known, Selection, Subject},
    render::progress::Progress,
    store::{
        STAGING_BRANCH,
        problem::{Invalid, Problem},
        project::Project,
        state::State,
    },
};

#[derive(Default)]
pub struct Options {
    /// What to compare with. The gate uses the commit at which the working tree left it.
    pub base: Option<String>,
    pub strict: bool,
    /// What people decided on GitHub. Without them, the decisions made at the command line count.
    pub decisions: Option<Vec<Decision>>,
}

pub fn run(project: &Project, options: &Options, progress: &Progress) -> Result<Report> {
    let repo = &project.repo;
    let memory = State::open(repo)?.memory;
    let approvals = memory.approvals(options.decisions.as_ref().unwrap_or(&memory.decisions));
    let (near, head_bench) = (repo.resolve("HEAD"), Bench::open(project, "head", progress)?);
    let seen_red = memory.seen_red();
    let Some(named) = &options.base else {
        if options.strict {
            return Err(Problem::new("--strict judges a change, so it needs --base").help("try --base main").into());
        }
        let (tree, rules) = project.snapshot()?;
        let gate =
            Gate { base_bench: &head_bench, head_bench: &head_bench, approvals: &approvals, seen_red: &seen_red };
        let judgement = gate.judge_alone(Subject { tree, near, rules: Arc::new(rules) })?;
        return Ok(Report { sandbox: head_bench.confinement(), ..summary::report(&judgement, None, &memory) });
    };

    let named = project.resolve(named)?;
    let commit = near.as_ref().and_then(|head| repo.merge_base(&named, head)).unwrap_or(named);
    let tree = repo.snapshot()?;
    let staged = staging_tip(project, near.as_ref());
    let (base, head, adopts) = sides(project, &commit, tree, near)?;
    let author = match (options.strict, &staged) {
        (true, _) => Author::Machine,
        _ if adopts => Author::Adopter,
        (_, Some(_)) => Author::Loop,
        _ => Author::Person,
    };
    let base_bench = Bench::open(project, "base", progress)?;
    let mut base = Known { matrix: base_bench.measure(&base, &Selection::All)?, subject: base };
    if staged.is_some() {
        base.matrix.quarantine(|id| memory.flaky.contains_key(id));
    }
    let gate = Gate { base_bench: &base_bench, head_bench: &head_bench, approvals: &approvals, seen_red: &seen_red };
    let judgement = gate.judge(&mut base, head, author, None)?;
    let mut report = Report { sandbox: base_bench.confinement(), ..summary::report(&judgement, Some(&base), &memory) };
    if let Some(tip) = staged {
        summary::add_staging(&mut report, &judgement, repo, &tip, &memory)?;
    }
    Ok(report)
}

/// The staging branch's tip, if that is what is checked out, alone or as GitHub's trial merge.
fn staging_tip(project: &Project, head: Option<&CommitId>) -> Option<CommitId> {
    let head = project.repo.find_commit(head?).ok()?;
    let tips = [project.repo.remote_branch(STAGING_BRANCH), project.repo.branch(STAGING_BRANCH)];
    let is_on_staging = project.repo.current_branch().is_none_or(|branch| branch == STAGING_BRANCH);
    tips.into_iter().flatten().find(|tip| is_on_staging && (*tip == head.id || head.parents.get(1) == Some(tip)))
}

/// The base and the head, and whether the head brings the first usable config.
fn sides(
    project: &Project,
    commit: &CommitId,
    tree: crate::model::ids::TreeId,
    near: Option<CommitId>,
) -> Result<(Subject, Subject, bool)> {
    let repo = &project.repo;
    let base_tree = repo.tree_of(commit)?;
    let old = match project.rules_at(&base_tree) {
        // Otherwise no change could ever mend it.
        Err(error) if error.is::<Invalid>() => None,
        old => old?,
    };
    let rules = match (project.rules_at(&tree)?, &old) {
        (Some(rules), _) => rules,
        // Removing the config removes every suite, which is for a person to approve.
        (None, Some(old)) => old.without_suites(),
        (None, None) => project.snapshot()?.1,
    };
    let head = Subject { tree, near, rules: Arc::new(rules) };
    let near = Some(commit.clone());
    Ok(match old {
        Some(rules) => (Subject { tree: base_tree, near, rules: Arc::new(rules) }, head, false),
        None => {
            let folders = head.rules.folders().into_iter().map(|folder| (folder, Content::AsIn(head.tree.clone())));
            let tree = repo.write(&base_tree, folders)?;
            (Subject { tree, near, rules: head.rules.clone() }, head, true)
        }
    })
}
